// Transfers that can't succeed, and peers that die, freeze or talk nonsense.
#include <catch2/catch.hpp>

#include "depots.hpp"
#include "harness/waiting.hpp"
#include "store/chunk_sender.hpp"
#include "store/host_socket.hpp"
#include "wire/connection.hpp"
#include "wire/limits.hpp"

using namespace kernelcast;
using namespace kernelcast::store;
using namespace kernelcast::testing;
using Catch::Contains;
using wire::mebibyte;

namespace {

/// Stops a depot's thread while it lasts.
class Freeze {
 public:
  explicit Freeze(Depot& depot) {
    const Ending frozen;
    depot.fetch(
        value_id(999), 1, {},
        [done = frozen.done(), thaw = thaw_.get_future().share()](const std::string& trouble) {
          done(trouble);
          thaw.wait();
        });
    REQUIRE(frozen.came(std::chrono::seconds(60)));
  }

 private:
  std::promise<void> thaw_;
};

/// A connection to a data port that says what the test wants, and gives no credit.
struct RawPeer final : wire::Connection::Listener {
  RawPeer(const Hub& hub, const Depot& worker)
      : connection(
            io,
            {worker.location().urls, hub.cluster.member_keys.public_key, hub.cluster.member_keys},
            *this) {}

  void send(Buffer note) {
    std::vector<Buffer> envelopes;
    envelopes.push_back(std::move(note));
    connection.send(std::move(envelopes));
  }

  template <class Condition>
  bool until(Condition condition) {
    return eventually([&] {
      io.restart();
      io.poll();
      return condition();
    });
  }

  void on_envelope(const Bytes& envelope) override {
    const Note note = read_note(envelope.span());
    if (note.kind == NoteKind::chunk) received_bytes += note.content.size();
    if (note.kind == NoteKind::ended) ended = text_of(note.content);
  }
  void on_quiet() override {}
  void on_closed(const std::string& reason) override { ended = reason; }

  boost::asio::io_context io;
  wire::Connection connection;
  std::size_t received_bytes = 0;
  std::string ended;
};

struct Cluster {
  Cluster() { worker->shelf().add(value_id(1), patterned(*worker, size, 1)); }

  static constexpr std::size_t size = 16 * mebibyte;
  Hub hub;
  std::unique_ptr<Depot> worker = hub.worker("a");
  wire::Location place = worker->location();
};

}  // namespace

TEST_CASE_METHOD(Cluster,
                 "A missing value, a wrong size and a push to a worker are refused by name") {
  const auto client = hub.client(GENERATE("a", "b"));
  CHECK_THAT(fetch(*client, 2, size, place).trouble(), Contains("doesn't have the value"));
  CHECK_THAT(fetch(*client, 1, 5, place).trouble(), Contains("16777216 bytes, not 5"));
  CHECK_THAT(push(*client, 3, patterned(*client, size, 3), place).trouble(),
             Contains("only the scheduler"));
  CHECK_FALSE(worker->shelf().find(value_id(3)));
  CHECK(fetch(*client, 1, size, place).trouble().empty());
}

TEST_CASE_METHOD(Cluster, "A data port admits only the cluster's members") {
  wire::ClusterFile foreign = hub.cluster;
  foreign.member_keys = wire::KeyPair::generate();
  CHECK_THAT(fetch(*depot_on("b", {foreign}), 1, size, place).trouble(),
             Contains("can't reach the worker") && Contains("another cluster's"));
  CHECK_THAT(fetch(*depot_on("b", {foreign}), 1, size, hub.depot->location()).trouble(),
             Contains("refused the cluster file's key"));
  CHECK(worker->counts().sent_bytes == 0);
}

TEST_CASE_METHOD(Cluster, "Another worker at one of a holder's addresses is not taken for it") {
  const auto other = hub.worker("b");
  const std::string own_url = place.urls.front();
  place.urls = other->location().urls;
  CHECK_THAT(fetch(*other, 1, size, place).trouble(), Contains("another worker listens there"));
  place.urls.push_back(own_url);
  CHECK(fetch(*other, 1, size, place).trouble().empty());
}

TEST_CASE_METHOD(Cluster, "A holder that is gone, or has no data port, is trouble") {
  const auto client = hub.client(GENERATE("a", "b"));
  worker.reset();
  CHECK_THAT(fetch(*client, 1, size, place).trouble(), Contains("nothing listens there"));
  CHECK_THAT(fetch(*client, 1, size, {"c", place.socket}).trouble(), Contains("has no data port"));
}

TEST_CASE_METHOD(Cluster, "A data port that doesn't answer fails at once, until it has come back") {
  const auto client = hub.client("b");
  {
    const Freeze freeze(*worker);
    CHECK_THAT(fetch(*client, 1, size, place).trouble(), Contains("no answer in 2 s"));
  }
  CHECK_THAT(fetch(*client, 1, size, place).trouble(), Contains("no answer in 2 s"));
  // The failure itself would be remembered for longer than this.
  CHECK(eventually([&] { return fetch(*client, 1, size, place).trouble().empty(); },
                   std::chrono::seconds(50)));
}

TEST_CASE_METHOD(Cluster, "A depot that has reconnected forgets whom it couldn't reach") {
  const auto client = hub.client("b");
  {
    const Freeze freeze(*worker);
    REQUIRE_THAT(fetch(*client, 1, size, place).trouble(), Contains("no answer"));
  }
  client->on_reconnected(hub.cluster);
  CHECK(fetch(*client, 1, size, place).trouble().empty());
}

TEST_CASE_METHOD(Cluster, "A fetch from another holder doesn't wait for one from a frozen holder") {
  const auto client = hub.client("a", std::chrono::hours(1));
  hub.depot->shelf().add(value_id(1), worker->shelf().find(value_id(1)));
  const Freeze freeze(*worker);
  const Ending stuck = fetch(*client, 1, size, place);
  CHECK(fetch(*client, 1, size, hub.depot->location()).trouble().empty());
  CHECK_FALSE(stuck.came());
}

TEST_CASE_METHOD(Cluster, "A push under way starts again when its depot reconnects") {
  const auto client = hub.client("b");
  Ending ending;
  {
    const Freeze freeze(*hub.depot);
    ending = push(*client, 1, worker->shelf().find(value_id(1)), hub.depot->location());
    REQUIRE(eventually([&] { return hub.greetings == 1; }));
    client->on_reconnected(hub.cluster);
    REQUIRE(eventually([&] { return hub.greetings == 2; }));
  }
  CHECK(ending.trouble().empty());
  CHECK(holds_same(*worker, *hub.depot, value_id(1)));
}

TEST_CASE("A value is pushed again, with other bytes, to a scheduler that came back elsewhere") {
  auto first = std::make_unique<Hub>();
  const auto client = first->client(GENERATE("head", "b"));
  const wire::Location old_place = first->depot->location();
  REQUIRE(push(*client, 1, patterned(*client, mebibyte, 1), old_place).trouble().empty());
  const Hub second(first->keys, first->cluster.member_keys);
  first.reset();
  CHECK_FALSE(push(*client, 1, patterned(*client, mebibyte, 1), old_place).trouble().empty());

  client->on_reconnected(second.cluster);
  for (const std::uint64_t seed : {2, 3}) {
    const Blob blob = patterned(*client, mebibyte, seed);
    REQUIRE(push(*client, 1, blob, second.depot->location()).trouble().empty());
    CHECK((second.depot->shelf().find(value_id(1)).map() == blob.map()));
  }
}

TEST_CASE_METHOD(Cluster,
                 "A push goes on after the scheduler has given up on its suspended sender") {
  const Hub impatient(hub.keys, hub.cluster.member_keys, std::chrono::seconds(1));
  const auto client = impatient.client("b");
  const wire::Location& scheduler = impatient.depot->location();
  std::optional<Freeze> held(*impatient.depot);
  const Ending ending = push(*client, 1, worker->shelf().find(value_id(1)), scheduler);
  REQUIRE(eventually([&] { return impatient.greetings == 1; }));
  {
    const Freeze suspended(*client);
    held.reset();
    REQUIRE(eventually([&] { return impatient.links_ended > 0; }));
  }
  CHECK(ending.trouble().empty());
  CHECK(holds_same(*worker, *impatient.depot, value_id(1)));
}

TEST_CASE_METHOD(Cluster, "A value that was made again is fetched with its new bytes") {
  const auto client = hub.client(GENERATE("a", "b"));
  MappingCache mappings(4 * size);
  std::uint64_t seed = 1;
  for (const std::size_t new_size : {size, size, size, size / 2}) {
    // A copy of another size needs no dropping.
    if (new_size == size) client->drop(value_id(1));
    worker->drop(value_id(1));
    const Blob made = patterned(*worker, new_size, ++seed);
    worker->shelf().add(value_id(1), made);
    REQUIRE(fetch(*client, 1, new_size, place).trouble().empty());
    CHECK((mappings.map(client->shelf().find(value_id(1))) == made.map()));
  }
}

TEST_CASE_METHOD(Cluster, "When the host's socket fails, the network takes its place") {
  const auto client = hub.client("head");
  wire::Location scheduler = hub.depot->location();
  scheduler.socket += "-other";
  const bool hangs_up = GENERATE(false, true);
  const Descriptor listener = hangs_up ? listen_on_host(scheduler.socket) : Descriptor();
  const Ending ending = push(*client, 1, worker->shelf().find(value_id(1)), scheduler);
  if (hangs_up)
    REQUIRE(eventually([&] { return static_cast<bool>(accept_on_host(listener.get())); }));
  CHECK(ending.trouble().empty());
  CHECK(holds_same(*worker, *hub.depot, value_id(1)));
  CHECK(client->counts().sent_bytes == size);
}

TEST_CASE_METHOD(Cluster, "A holder that goes silent is trouble, and may be asked again") {
  const bool same_host = GENERATE(false, true);
  const auto client = hub.client(same_host ? "a" : "b", std::chrono::seconds(1));
  if (same_host) place.urls.clear();
  REQUIRE_THAT(fetch(*client, 2, size, place).trouble(), Contains("doesn't have"));
  {
    const Freeze freeze(*worker);
    CHECK_THAT(fetch(*client, 1, size, place).trouble(), Contains("silent for 1 s"));
  }
  CHECK(fetch(*client, 1, size, place).trouble().empty());
}

TEST_CASE_METHOD(Cluster, "A holder that dies midway is trouble, and leaves nothing behind") {
  const auto client = hub.client("b");
  worker->shelf().add(value_id(2), patterned(*worker, 1000, 2));
  const Ending ending = fetch(*client, 1, size, place);
  std::promise<void> midway;
  std::promise<void> dead;
  client->fetch(value_id(2), 1000, place,
                [&, gone = dead.get_future().share()](const std::string& /*trouble*/) {
                  midway.set_value();
                  gone.wait();
                });
  midway.get_future().wait();
  worker.reset();
  dead.set_value();
  CHECK_THAT(ending.trouble(), Contains("lost the worker at tcp://127.0.0.1"));
  CHECK_FALSE(client->shelf().find(value_id(1)));
  CHECK(eventually([&] { return client->segments().empty(); }));
}

TEST_CASE_METHOD(Cluster, "A dropped fetch never ends or reaches the shelf, and a new one does") {
  const auto client = hub.client(GENERATE("a", "b"));
  worker->shelf().add(value_id(2), patterned(*worker, size, 2));
  REQUIRE_THAT(fetch(*client, 3, size, place).trouble(), Contains("doesn't have"));
  Ending dropped;
  {
    const Freeze freeze(*worker);
    dropped = fetch(*client, 1, size, place);
    client->drop(value_id(1));
  }
  REQUIRE(fetch(*client, 2, size, place).trouble().empty());
  CHECK_FALSE(client->shelf().find(value_id(1)));
  CHECK(fetch(*client, 1, size, place).trouble().empty());
  CHECK(holds_same(*client, *worker, value_id(1)));
  CHECK_FALSE(dropped.came());
  CHECK(eventually([&] { return client->counts().received_bytes == worker->counts().sent_bytes; }));
}

TEST_CASE_METHOD(Cluster, "A receiver that gives no credit gets one window, and holds up nobody") {
  RawPeer stuck(hub, *worker);
  stuck.send(write_note({NoteKind::ask, TransferId{1}, value_id(1), size}));
  REQUIRE(stuck.until([&] { return stuck.received_bytes >= window_bytes; }));
  CHECK(fetch(*hub.client("b"), 1, size, place).trouble().empty());
  CHECK(worker->counts().sent_bytes == size + window_bytes);
}

TEST_CASE_METHOD(Cluster, "A malformed message ends only its own connection") {
  const auto client = hub.client("b");
  const Ending ending = fetch(*client, 1, size, place);
  std::vector<std::pair<Buffer, std::string>> cases;
  cases.emplace_back(Buffer(bytes_of("short")), "cut short");
  cases.emplace_back(write_note({NoteKind{200}}), "unknown kind");
  cases.emplace_back(write_note({.kind = NoteKind::credit, .size_bytes = 1}), "more than it got");
  cases.emplace_back(write_note({NoteKind::taken}), "doesn't fit");
  for (auto& [note, cause] : cases) {
    RawPeer peer(hub, *worker);
    peer.send(std::move(note));
    REQUIRE(peer.until([&] { return !peer.ended.empty(); }));
    CHECK_THAT(peer.ended, Contains(cause));
  }
  CHECK(ending.trouble().empty());

  const Descriptor socket = connect_on_host(place.socket);
  REQUIRE(send_datagram(socket.get(), bytes_of("short"), -1) == Passed::yes);
  Buffer answer;
  Descriptor file;
  CHECK(eventually(
      [&] { return receive_datagram(socket.get(), 2000, answer, file) == Passed::peer_gone; }));
  CHECK(fetch(*hub.client("a"), 1, size, place).trouble().empty());
}
