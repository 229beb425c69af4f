#include "scheduler/placement.hpp"

#include <algorithm>

#include "scheduler/queues.hpp"
#include "scheduler/sender.hpp"

namespace kernelcast::scheduler {
namespace {

/// A guess at the network: 1 GB/s.
constexpr double ns_per_byte = 1;

bool is_on_host(State& state, const Value& value, const Worker& worker) {
  if (value.copies.contains(worker.peer)) return true;
  const std::string& host = worker.hello.location.host;
  if (value.bulk->on_shelf && host == state.storage->location().host) return true;
  return std::ranges::any_of(value.copies, [&](const auto& copy) {
    return holder_at(state, copy.first).hello.location.host == host;
  });
}

/// The task's share of the time to bring its inputs. A value moves once for all its dependants.
double transfer_ns(State& state, const Task& task, const Worker& worker) {
  double bytes = 0;
  for (const Input& input : task.inputs()) {
    const Value& value = *input.value;
    if (!value.bulk || is_on_host(state, value, worker)) continue;
    bytes += static_cast<double>(value.size_bytes) / static_cast<double>(value.dependants.size());
  }
  return bytes * ns_per_byte;
}

double run_ns(const Task& task) {
  const Kernel& kernel = *task.lane->kernel;
  return std::max(measured_ns(kernel, task.rows).value_or(0),
                  static_cast<double>(expected_ns(kernel, task.rows)));
}

/// How long the lane's last task would wait for its home.
double backlog_ns(const Lane& lane, const Worker& home) {
  const double queued_ns =
      static_cast<double>(lane.waiting.size() - 1) * run_ns(lane.waiting.front());
  const bool is_full = home.idle_slots() == 0 && !home.tasks.empty();
  return (queued_ns + (is_full ? run_ns(home.tasks.front()) : 0)) / home.hello.slots;
}

bool could_ever_serve(const Worker& worker, const Lane& lane) {
  const Holding* holding = worker.holding_of(*lane.kernel);
  return holding != nullptr && !holding->refused() && !worker.retiring &&
         lane.options.threads <= worker.hello.slots;
}

bool is_about_to_serve(const Worker& worker, const Lane& lane) {
  return can_serve(worker, lane) && worker.reserved_for == nullptr &&
         worker.idle_slots() >= lane.options.threads + worker.fetching.size();
}

bool should_leave_home(State& state, const Lane& lane, const Worker& home, const Worker& worker) {
  if (!could_ever_serve(home, lane)) return true;
  if (is_about_to_serve(home, lane)) {
    state.left_to_home = true;
    return false;
  }
  const Task& task = lane.waiting.front();
  const double extra_ns = transfer_ns(state, task, worker) - transfer_ns(state, task, home);
  if (extra_ns <= 0) return true;
  if (worker.idle_slots() == 0) return false;
  if (backlog_ns(lane, home) > extra_ns) return true;

  // Run times can be misjudged, so it never waits longer than moving would have taken.
  const Time due = std::max(lane.waiting_since, worker.holding_of(*lane.kernel)->settled) +
                   std::chrono::nanoseconds(static_cast<std::int64_t>(extra_ns));
  if (state.now >= due) return true;
  state.wake_time = earlier(state.wake_time, due);
  return false;
}

}  // namespace

Home home_of(State& state, const Task& task) {
  Home home;
  std::map<PeerId, std::uint64_t> bytes_at;
  for (const Input& input : task.inputs()) {
    if (!input.value->bulk) continue;
    home = {Home::Kind::depot, own_depot};
    // A value that is this widespread needn't be looked for further.
    constexpr std::size_t most_copies = 16;
    for (std::size_t count = 0; const auto& [peer, copy] : input.value->copies) {
      if (++count > most_copies) break;
      bytes_at[peer] += input.value->size_bytes;
    }
  }
  std::pair<std::uint64_t, std::uint64_t> best;
  for (const auto& [peer, bytes] : bytes_at) {
    const std::pair merit{bytes, UINT64_MAX - holder_at(state, peer).load_ns};
    if (merit <= best) continue;
    best = merit;
    home.peer = peer;
  }
  return home;
}

bool has_large_inputs(const Worker& worker, const Task& task) {
  return std::ranges::all_of(task.inputs(), [&](const Input& input) {
    return !input.value->bulk || input.value->is_at(worker.peer);
  });
}

Verdict judge_place(State& state, const Lane& lane, const Worker& worker) {
  if (lane.home.kind == Home::Kind::anywhere) return Verdict::take;
  if (lane.home.kind == Home::Kind::memo) return Verdict::leave;
  const std::size_t most_fetching =
      worker.idle_slots() > 0 ? worker.idle_slots() : worker.hello.slots;
  if (worker.fetching.size() >= most_fetching && !has_large_inputs(worker, lane.waiting.front())) {
    return Verdict::choked;
  }
  const Worker* home = find_worker(state, lane.home.peer);
  if (home == nullptr || home == &worker) return Verdict::take;
  return should_leave_home(state, lane, *home, worker) ? Verdict::take : Verdict::leave;
}

}  // namespace kernelcast::scheduler
