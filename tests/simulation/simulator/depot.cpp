#include "simulator/depot.hpp"

#include <algorithm>

namespace kernelcast::simulator {
namespace {

constexpr Duration silence_limit = 30s;
constexpr Duration retry_time = 500ms;

}  // namespace

Depot::Depot(World& world, Process& process, wire::Location location)
    : world_(world), process_(process), location_(std::move(location)) {
  world.depots[location_.socket] = this;
}

void Depot::fetch(const wire::Fetch& order, Done done) {
  start(order.from, {.value = order.value, .done = std::move(done)});
}

void Depot::push(wire::ValueId value, store::Blob blob, const wire::Location& to, Done done) {
  if (!blob) fail(Promise::consistent, process_.name() + " pushes a value that it lacks");
  start(to, {.value = value, .pushes = true, .blob = std::move(blob), .done = std::move(done)});
}

void Depot::start(const wire::Location& place, Transfer transfer) {
  transfer.local = place.host == location_.host;
  // A scheduler's successor has its addresses, but not its socket.
  const bool by_address = place.is_scheduler && !transfer.local;
  transfer.other = by_address ? world_.scheduler_depot : world_.depots.at(place.socket);
  if (!transfer.local && !place.is_scheduler && place.urls.empty()) {
    transfer.trouble = "it has no data port";
  }
  const Shared& shared = transfers_.emplace_back(std::make_shared<Transfer>(std::move(transfer)));
  go_on(shared);
}

void Depot::go_on(const Shared& transfer) {
  const bool is_bulk = transfer->step == Transfer::Step::moving && !transfer->local;
  Duration delay = is_bulk ? world_.dice.span(100us, 200ms) : world_.latency();
  if (transfer->waited > Duration()) delay = retry_time;
  // What was dropped may be too far on its way to be stopped.
  const Shared kept = transfer->pushes && world_.dice.percent(70) ? transfer : nullptr;
  process_.after(delay, [this, kept, weak = std::weak_ptr(transfer)] {
    const Shared same = weak.lock();
    if (!same) return;
    if (meets_obstacle(*same)) return go_on(same);
    if (!same->trouble.empty() || same->step == Transfer::Step::answered) return finish(same);
    take_step(same);
    go_on(same);
  });
}

bool Depot::meets_obstacle(Transfer& transfer) {
  const Depot& other = *transfer.other;
  const bool with_scheduler = other.location_.is_scheduler;
  const auto bars = [&](const Depot& depot) {
    return world_.now() < depot.barred_until_ && (!with_scheduler || depot.barred_from_scheduler_);
  };
  if (!transfer.trouble.empty()) return false;
  if (!other.process_.alive()) {
    transfer.trouble = "its process has ended";
  } else if (!transfer.local && (bars(*this) || bars(other))) {
    transfer.trouble = "there is no route";
    if (with_scheduler) world_.facts.scheduler_depot_was_barred = true;
  } else if (other.process_.frozen() || other.process_.is_cut_off() || process_.is_cut_off()) {
    transfer.waited += retry_time;
    if (transfer.waited < silence_limit) return true;
    transfer.trouble = "it has gone silent";
  }
  transfer.waited = {};
  return false;
}

void Depot::take_step(const Shared& transfer) {
  Depot& other = *transfer->other;
  if (transfer->step == Transfer::Step::asking) {
    transfer->step = Transfer::Step::moving;
    if (transfer->pushes) return other.arrivals_.push_back(transfer);
    const auto found = other.shelf.find(transfer->value);
    if (found == other.shelf.end()) return void(transfer->trouble = "its holder doesn't have it");
    transfer->blob = found->second;
    return;
  }
  transfer->step = Transfer::Step::answered;
  if (!transfer->pushes) return;
  world_.trace("{} has pushed {}:{} to {}", process_.name(),
               static_cast<std::uint64_t>(transfer->value.client), transfer->value.task,
               other.process_.name());
  other.shelf[transfer->value] = transfer->blob;
  other.on_pushed(transfer->value, transfer->blob.size());
}

void Depot::finish(const Shared& transfer) {
  if (std::erase(transfers_, transfer) == 0) return;
  world_.trace("{} ends its {} of {}:{} {}", process_.name(), transfer->pushes ? "push" : "fetch",
               static_cast<std::uint64_t>(transfer->value.client), transfer->value.task,
               transfer->trouble);
  if (!transfer->trouble.empty()) world_.count("transfer failed");
  if (transfer->trouble.empty() && !transfer->pushes) shelf[transfer->value] = transfer->blob;
  transfer->done(transfer->trouble);
  process_.stir();
}

void Depot::drop(wire::ValueId value) {
  shelf.erase(value);
  std::erase_if(transfers_, [&](const Shared& transfer) { return transfer->value == value; });
  std::erase_if(arrivals_, [&](const std::weak_ptr<Transfer>& weak) {
    const Shared transfer = weak.lock();
    if (!transfer || transfer->step != Transfer::Step::moving) return true;
    if (transfer->value == value) transfer->trouble = "the value is no longer wanted";
    return false;
  });
}

void Depot::clear() {
  shelf.clear();
  transfers_.clear();
}

void Depot::break_transfers() {
  for (const Shared& transfer : transfers_) {
    if (!transfer->local) transfer->trouble = "its connection broke";
  }
}

void Depot::bar(Duration time, bool from_scheduler_too) {
  barred_until_ = world_.now() + time;
  barred_from_scheduler_ = from_scheduler_too;
}

}  // namespace kernelcast::simulator
