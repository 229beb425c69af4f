// Random graphs on a cluster whose messages cross in every way. A seed replays any failure.
#include <catch2/catch.hpp>

#include "harness/letters.hpp"
#include "invariants.hpp"
#include "simulated_peers.hpp"
#include "store/memo.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : world{Chance(seed)} {}

  void add_worker() {
    ++joined_;
    peers_[wire::PeerId{joined_}] =
        std::make_unique<SimulatedWorker>(world, std::to_string(joined_));
  }

  void add_client() {
    ++joined_;
    auto client = std::make_unique<SimulatedClient>(world, wire::ClientId{joined_});
    clients.push_back(client.get());
    peers_[wire::PeerId{joined_}] = std::move(client);
  }

  /// What it had yet to send is lost.
  void replace_peer() {
    const auto gone = peers_.extract(world.chance.among(peers_));
    world.core.on_closed(gone.key(), world.now);
    std::erase(clients, gone.mapped().get()) > 0 ? add_client() : add_worker();
  }

  void step() {
    const auto& [id, peer] = *world.chance.among(peers_);
    step(id, *peer, world.chance.below(kinds_of_step));
  }

  void run_until_quiet() {
    for (bool busy = true; busy;) {
      busy = false;
      for (const auto& [id, peer] : peers_) {
        for (std::uint64_t kind = 0; kind < kinds_of_step; ++kind) busy |= step(id, *peer, kind);
      }
    }
  }

  World world;
  std::vector<SimulatedClient*> clients;

 private:
  static constexpr std::uint64_t kinds_of_step = 5;

  /// Returns whether anything happened.
  bool step(wire::PeerId id, SimulatedPeer& peer, std::uint64_t kind) {
    world.now += std::chrono::microseconds(20);
    switch (kind) {
      case 0:
        return speak(id, peer);
      case 1:
        return listen(peer);
      case 2:
        return peer.work();
      case 3:
        return use_disk();
      default:
        return dispatch();
    }
  }

  bool speak(wire::PeerId id, SimulatedPeer& peer) {
    const auto envelopes = envelopes_of(peer.outbox);
    for (const Bytes& envelope : envelopes) world.core.on_envelope(id, envelope, world.now);
    if (!envelopes.empty()) check_invariants(world.core.state(), world.storage.shelf);
    return !envelopes.empty();
  }

  static bool listen(SimulatedPeer& peer) {
    if (peer.incoming.empty()) return false;
    for (ByteReader reader(peer.incoming.front().span()); !reader.done();) {
      peer.on_message(wire::read_message(reader));
    }
    peer.incoming.pop_front();
    return true;
  }

  bool use_disk() {
    auto& hashes = world.storage.hashes;
    if (hashes.empty()) return world.storage.answer_one(world.core, world.now);
    const wire::ValueId value = hashes.front();
    hashes.pop_front();
    const ByteSpan content = std::as_bytes(std::span(&world.truth.at(value), 1));
    world.core.on_hashed(value, store::content_digest(content), world.now);
    return true;
  }

  bool dispatch() {
    auto mail = world.core.take_mail(world.now);
    for (auto& [id, outbox] : mail) {
      for (const Bytes& envelope : envelopes_of(outbox))
        peers_.at(id)->incoming.push_back(envelope);
    }
    return !mail.empty() || !world.storage.recalls.empty();
  }

  std::uint64_t joined_ = 0;
  std::map<wire::PeerId, std::unique_ptr<SimulatedPeer>> peers_;
};

}  // namespace

TEST_CASE("every task of a random graph ends once with the right value and nothing is left") {
  const auto seed = GENERATE(range<std::uint64_t>(0, 200));
  CAPTURE(seed);
  const bool peers_leave = seed % 2 == 1;
  Simulation simulation(seed);
  World& world = simulation.world;
  for (std::uint64_t count = 1 + world.chance.below(5); count > 0; --count) simulation.add_worker();
  simulation.add_client();
  simulation.add_client();
  const std::uint64_t pause = 2 + world.chance.below(30);
  for (int actions = 0; actions < 200;) {
    simulation.step();
    if (!world.chance.one_in(pause)) continue;
    ++actions;
    (*world.chance.among(simulation.clients))->act();
    if (peers_leave && world.chance.one_in(20)) simulation.replace_peer();
  }
  simulation.run_until_quiet();

  for (SimulatedClient* client : simulation.clients) {
    if (!peers_leave) CHECK((client->troubles == 0 && client->values_checked > 0));
    for (const auto& [task, future] : client->futures) {
      CAPTURE(task);
      REQUIRE((future.end && !future.getting));
      client->drop(task);
    }
  }
  simulation.run_until_quiet();
  CHECK(holds_nothing(world.core.state()));
  CHECK(world.storage.shelf.empty());
  for (const auto& [name, worker] : world.workers) {
    CHECK((worker->tasks.empty() && worker->values.empty()));
  }
}
