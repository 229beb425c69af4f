#include "simulator/client_process.hpp"

#include "simulator/workload.hpp"

namespace kernelcast::simulator {
namespace {

const Failure closed_by_user{FailureKind::cancelled, "the client was closed"};

}  // namespace

ClientProcess::ClientProcess(World& world, const std::string& host, std::size_t acts)
    : Peer(world, "client", host, false),
      core_(std::in_place, wire::ClientId{world.last_number}, host,
            static_cast<detail::Carrier&>(*this), world.scenario.lineage_bytes),
      futures_(world, *core_, wire::ClientId{world.last_number}),
      acts_left_(acts) {}

void ClientProcess::on_envelope(Connection& /*connection*/, const Bytes& envelope) {
  core_->on_envelope(envelope, world_.now());
  futures_.check();
  if (core_->welcomed() && !std::exchange(began_, true)) act_next();
  stir();
}

void ClientProcess::act_next() {
  after(world_.dice.span(5us, world_.scenario.longest_pause), [this] {
    if (core_->closed()) return;
    world_.unsettle();
    stir();
    if (acts_left_ == 0) return wait_for_all();
    --acts_left_;
    act(world_, futures_);
    act_next();
  });
}

void ClientProcess::wait_for_all() {
  waits_ = true;
  for (const std::size_t number : futures_.held()) {
    if (futures_.model().wish(number).is_endless()) futures_.cancel(number);
    futures_.fetch(number);
  }
}

void ClientProcess::on_quiet() {
  if (core_->closed() && !core_->rescuing()) return shut_down(*core_->closed());
  const auto due = core_->deadline();
  if (due && *due <= world_.now()) core_->advance(world_.now());
  futures_.check();
  if (waits_ && futures_.awaited().empty() && !std::exchange(finished_, true)) {
    for (const std::size_t number : futures_.held()) futures_.drop(number);
  }
  wake_at(core_->deadline());
  send(core_->outbox());
}

void ClientProcess::close() {
  run([this] {
    if (core_->closed()) return;
    futures_.model().on_closed(closed_by_user.kind);
    core_->leave(closed_by_user, world_.now());
    stir();
    after(10s, [this] { shut_down(closed_by_user); });
  });
}

void ClientProcess::give_up() {
  world_.count("client gave up");
  if (!core_->closed()) futures_.model().on_closed(FailureKind::cluster);
  shut_down({FailureKind::cluster, "the scheduler stayed away"});
}

void ClientProcess::shut_down(const Failure& failure) {
  core_->close(failure);
  futures_.check();
  if (const std::string awaited = futures_.awaited(); !awaited.empty()) {
    fail(Promise::finishes, fmt::format("{} is closed, but waits for {}", name(), awaited));
  }
  for (const std::size_t number : futures_.held()) futures_.drop(number);
  if (connection() != nullptr) connection()->send(Side::peer, core_->outbox().take());
  hang_up();
  kill(false);
}

void ClientProcess::on_death(bool with_host) {
  Peer::on_death(with_host);
  core_.reset();
}

std::string ClientProcess::awaited() const {
  if (!alive() || finished_) return "";
  return fmt::format("{} waits for {}", name(), waits_ ? futures_.awaited() : "its turn");
}

std::string ClientProcess::leftovers() {
  if (!alive()) return "";
  if (!depot().is_idle()) return name() + " has a transfer";
  if (core_->values() != 0) return fmt::format("{} has {} values", name(), core_->values());
  return core_->lineage_bytes() == 0 ? "" : name() + " has lineage";
}

store::Blob ClientProcess::write(std::size_t /*size_bytes*/,
                                 const std::function<void(ByteSink&)>& fill) {
  Buffer buffer;
  fill(buffer);
  return world_.blobs.make(Content::of(buffer.span()));
}

void ClientProcess::push(wire::ValueId value, store::Blob blob, const wire::Location& scheduler) {
  depot().push(value, std::move(blob), scheduler, [this, value](const std::string& trouble) {
    core_->on_pushed(value.task, trouble);
  });
}

void ClientProcess::fetch(const wire::Fetch& order) {
  depot().fetch(order, [this, value = order.value](const std::string& trouble) {
    detail::Fetched fetched;
    if (const auto taken = depot().shelf.extract(value)) {
      fetched.content = Bytes(Content::of(taken.mapped()).bytes());
    }
    core_->on_fetched(value.task, std::move(fetched), trouble, world_.now());
  });
}

}  // namespace kernelcast::simulator
