#include "simulator/scheduler_process.hpp"

#include "../../scheduler/invariants.hpp"
#include "simulator/description.hpp"

namespace kernelcast::simulator {
namespace {

std::vector<scheduler::Publication> published_in(const Disks& disks) {
  std::vector<scheduler::Publication> all;
  for (const auto& [name, publication] : disks.published) all.push_back(publication);
  return all;
}

wire::Message read_first(const Bytes& envelope) {
  ByteReader reader(envelope.span());
  return wire::read_message(reader).message;
}

}  // namespace

SchedulerProcess::SchedulerProcess(World& world)
    : Party(world, "scheduler"),
      depot_(world, *this, {std::string(scheduler_host), name(), {}, true}),
      core_(*this, *this, published_in(world.disks), world.scenario.limits) {
  world.scheduler = this;
  world.scheduler_depot = &depot_;
  // The depot has a thread of its own, so the value is on the shelf before the news comes.
  depot_.on_pushed = [this](wire::ValueId value, std::uint64_t size_bytes) {
    ++unannounced_pushes_;
    after(world_.dice.span(1us, 100us), [=, this] {
      --unannounced_pushes_;
      core_.on_pushed(value, size_bytes, world_.now());
      check();
    });
  };
}

Connection& SchedulerProcess::accept(Party& peer) {
  auto connection = std::make_unique<Connection>(world_, peer, *this);
  const wire::PeerId id = connection->id();
  return *(connections_[id] = std::move(connection));
}

void SchedulerProcess::set_congested(const Connection& connection, bool congested) {
  run([this, congested, id = connection.id()] {
    core_.on_congestion(id, congested);
    stir();
  });
}

void SchedulerProcess::on_envelope(Connection& connection, const Bytes& envelope) {
  try {
    core_.on_envelope(connection.id(), envelope, world_.now());
  } catch (const Error& error) {
    // Only a connection that its peer has already left for a later one may be refused.
    if (connection.is_open(Side::peer) || core_.knows(connection.id())) throw;
    world_.trace("{} refuses it: {}", name(), error.what());
    const std::string_view first = name_of(read_first(envelope));
    world_.count(first.ends_with("Hello") ? "late hello refused" : "late envelope refused");
    connection.close(Side::scheduler);
    core_.on_closed(connection.id(), world_.now());
  }
  if (core_.is_worker(connection.id())) workers_.insert(connection.id());
  check();
}

void SchedulerProcess::on_closed(Connection& connection) {
  if (core_.knows(connection.id())) world_.facts.values_were_lost = true;
  core_.on_closed(connection.id(), world_.now());
  check();
}

void SchedulerProcess::check() {
  std::erase_if(workers_, [&](wire::PeerId id) {
    if (core_.knows(id)) return false;
    Connection& connection = *connections_.at(id);
    connection.monitor().on_worker_lost(connection.peer().was_poisoned());
    return true;
  });
  stir();
  if (unannounced_pushes_ > 0) return;
  std::set<wire::ValueId> shelf;
  for (const auto& [value, blob] : depot_.shelf) shelf.insert(value);
  testing::check_invariants(core_.state(), shelf);
}

void SchedulerProcess::on_quiet() {
  auto mail = core_.take_mail(world_.now());
  note_uploads();
  for (auto& [peer, outbox] : mail) connections_.at(peer)->send(Side::scheduler, outbox.take());
  wake_at(core_.wake_time());
  if (!mail.empty()) world_.on_activity();
}

void SchedulerProcess::note_uploads() {
  const std::set<Digest> before = std::exchange(had_bodies_, {});
  world_.facts.uploaded.clear();
  for (const auto& [hex, kernel] : core_.state().kernels) {
    if (kernel.body.empty()) continue;
    had_bodies_.insert(kernel.identity.id);
    if (before.contains(kernel.identity.id)) world_.facts.uploaded.insert(kernel.identity.id);
  }
}

void SchedulerProcess::on_death(bool with_host) {
  for (const auto& [id, connection] : connections_) connection->abort(Side::scheduler, with_host);
  depot_.clear();
}

std::string SchedulerProcess::leftovers() const {
  if (!depot_.is_idle()) return name() + " has a value on its shelf";
  for (const auto& [peer, client] : core_.state().clients) {
    if (!client.resumed) return name() + " still waits for a client to resume";
  }
  return testing::holds_nothing(core_.state()) ? "" : name() + " knows of a task or a value";
}

void SchedulerProcess::answer(Action event) {
  after(world_.dice.span(20us, 30ms), [this, event = std::move(event)] {
    event();
    check();
  });
}

void SchedulerProcess::save(const scheduler::Publication& publication) {
  world_.disks.published[publication.name] = publication;
}

void SchedulerProcess::shelve(wire::ValueId value, store::Blob blob) {
  depot_.shelf[value] = std::move(blob);
}

store::Blob SchedulerProcess::find(wire::ValueId value) {
  const auto found = depot_.shelf.find(value);
  return found == depot_.shelf.end() ? store::Blob() : found->second;
}

void SchedulerProcess::hash(wire::ValueId value) {
  const store::Blob blob = find(value);
  if (!blob) fail(Promise::consistent, "the scheduler hashes a value that it lacks");
  answer([this, value, digest = Content::of(blob).digest()] {
    core_.on_hashed(value, digest, world_.now());
  });
}

void SchedulerProcess::recall(const Digest& call, std::vector<Digest> keys) {
  answer([this, call, keys = std::move(keys)] {
    std::optional<scheduler::Packed> results;
    for (const Digest& key : keys) {
      const auto found = world_.disks.memoized.find(key);
      if (found == world_.disks.memoized.end()) continue;
      const Content& content = found->second;
      results = content.size_bytes >= wire::large_value_bytes
                    ? scheduler::Packed{true, content.size_bytes, {}, world_.blobs.make(content)}
                    : scheduler::Packed{false, content.size_bytes, Bytes(content.bytes())};
    }
    core_.on_recalled(call, results, world_.now());
  });
}

void SchedulerProcess::keep(const Digest& call, const Digest& key, scheduler::Packed results) {
  const Content content =
      results.large ? Content::of(results.blob) : Content::of(results.content.span());
  answer([this, call, key, content] {
    world_.disks.memoized[key] = content;
    core_.on_kept(call, world_.now());
  });
}

}  // namespace kernelcast::simulator
