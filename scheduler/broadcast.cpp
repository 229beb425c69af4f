#include "scheduler/broadcast.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kernel_registry/limits.hpp"
#include "scheduler/history.hpp"
#include "scheduler/tasks.hpp"

namespace kernelcast::scheduler {
namespace {

using wire::KernelState;

/// How long a worker whose trouble may pass is left alone, while others run the kernel.
constexpr std::chrono::seconds interruption_pause(10);

void send_definition(State& state, Worker& worker, Kernel& kernel) {
  const auto [entry, is_new] = worker.kernels.try_emplace(kernel.ref);
  if (is_new) ++kernel.holdings;
  if (entry->second.refused()) --kernel.refusals;
  entry->second = {.sent = state.now};
  auto& outbox = state.mail[worker.peer];
  outbox.add(wire::Define{kernel.ref, kernel.identity.id, kernel.body});
  if (kernel.ready_lanes > 0) {
    outbox.add(wire::Urge{kernel.ref});
  } else {
    kernel.to_remind.push_back(worker.peer);
  }
}

/// Makes it the last to be withdrawn.
void mark_used(State& state, Kernel& kernel) {
  auto& resident = state.resident;
  if (kernel.resident_place)
    return resident.splice(resident.end(), resident, *kernel.resident_place);

  for (auto oldest = resident.begin();
       oldest != resident.end() && resident.size() >= state.limits.resident_kernels;) {
    Kernel& other = **oldest++;
    if (other.lanes == 0) withdraw(state, other);
  }
  // A new number each time, so that a late report on the last one isn't taken for news.
  kernel.ref = KernelRef{++state.last_ref};
  kernel.resident_place = resident.insert(resident.end(), &kernel);
  state.kernels_by_ref.emplace(kernel.ref, &kernel);
}

bool all_refuse(const State& state, const Kernel& kernel) {
  return kernel.refusals > 0 && kernel.refusals == state.workers.size();
}

/// Why none of the present workers will ever take the lane's tasks, if that is so.
std::optional<Failure> obstacle_of(const State& state, const Lane& lane) {
  if (all_refuse(state, *lane.kernel)) {
    for (const auto& [peer, worker] : state.workers) {
      const Holding& holding = *worker.holding_of(*lane.kernel);
      if (holding.state == KernelState::unsuited) continue;
      return Failure{is_compile_limit(holding.reason) ? FailureKind::limit : FailureKind::compile,
                     fmt::format("no worker can take it. Worker {} says: {}", worker.hello.name,
                                 holding.reason)};
    }
    return std::nullopt;  // One with that CPU level may join.
  }
  std::uint32_t most_slots = 0;
  for (const auto& [peer, worker] : state.workers) {
    const Holding* holding = worker.holding_of(*lane.kernel);
    if (holding == nullptr || !holding->refused())
      most_slots = std::max(most_slots, worker.hello.slots);
    if (most_slots >= lane.options.threads) return std::nullopt;
  }
  return Failure{FailureKind::limit,
                 fmt::format("threads is {}, but the most slots at a worker that can take it is {}",
                             lane.options.threads, most_slots)};
}

void fail_hopeless_tasks(State& state, const Kernel& kernel) {
  if (state.workers.empty() || (!all_refuse(state, kernel) && !kernel.had_threads)) return;
  std::vector<Lane*> lanes;
  for (const Client& client : state.ready_clients) {
    for (const auto& [rank, lane] : client.ready_lanes) {
      if (lane->kernel == &kernel) lanes.push_back(lane);
    }
  }
  for (Lane* lane : lanes) {
    if (const auto obstacle = obstacle_of(state, *lane))
      fail_waiting_tasks(state, *lane, *obstacle);
  }
}

void settle(State& state, Worker& worker, Kernel& kernel, KernelState outcome,
            const std::string& reason, const Digest& libraries = {}) {
  Holding& holding = worker.kernels.at(kernel.ref);
  holding = {outcome, holding.sent, state.now, reason, libraries};
  kernel.libraries.reset();
  if (!holding.refused()) return;
  record_failure(state, activity::Cause::compilation, &kernel, &worker, reason);
  ++kernel.refusals;
  if (outcome == KernelState::interrupted &&
      std::ranges::count(kernel.to_remind, worker.peer) == 0) {
    kernel.to_remind.push_back(worker.peer);
  }
  fail_hopeless_tasks(state, kernel);
}

}  // namespace

void broadcast(State& state, Kernel& kernel) {
  if (kernel.body.empty() || !kernel.identity.runnable) return;
  mark_used(state, kernel);
  if (kernel.holdings == state.workers.size()) return;
  for (auto& [peer, worker] : state.workers) {
    if (worker.holding_of(kernel) == nullptr) send_definition(state, worker, kernel);
  }
  fail_hopeless_tasks(state, kernel);
}

void withdraw(State& state, Kernel& kernel) {
  if (!kernel.resident_place) return;
  state.resident.erase(*std::exchange(kernel.resident_place, std::nullopt));
  state.kernels_by_ref.erase(kernel.ref);
  for (auto& [peer, worker] : state.workers) {
    if (worker.kernels.erase(kernel.ref) > 0) state.mail[peer].add(wire::Forget{kernel.ref});
  }
  kernel.holdings = kernel.refusals = 0;
  kernel.to_remind.clear();
  kernel.libraries.reset();
}

void on_kernel_report(State& state, Worker& worker, const wire::KernelReport& report) {
  worker.counts = report.counts;
  const auto found = worker.kernels.find(report.kernel);
  if (found == worker.kernels.end()) return;  // It was withdrawn meanwhile.
  if (report.state == KernelState::ready && found->second.state != KernelState::received) {
    found->second.libraries = report.libraries;
    return state.kernels_by_ref.at(report.kernel)->libraries.reset();
  }
  if (found->second.state != KernelState::received || report.state > KernelState::unsuited) {
    throw FormatError("a worker reported on a kernel that it was not working on");
  }
  settle(state, worker, *state.kernels_by_ref.at(report.kernel), report.state, report.reason,
         report.libraries);
}

void on_load_failed(State& state, Worker& worker, Kernel& kernel, const std::string& reason) {
  // A claimed task may be of a kernel that this connection has yet to bring.
  const Holding* holding = worker.holding_of(kernel);
  if (holding != nullptr && holding->state == KernelState::ready) {
    settle(state, worker, kernel, KernelState::interrupted, reason);
  } else {
    fail_hopeless_tasks(state, kernel);
  }
}

void on_kernel_needed(State& state, Kernel& kernel) {
  broadcast(state, kernel);
  const bool nobody_else = all_refuse(state, kernel);
  for (const PeerId peer : std::exchange(kernel.to_remind, {})) {
    Worker& worker = state.workers.at(peer);
    const Holding& holding = *worker.holding_of(kernel);
    if (holding.state == KernelState::received) state.mail[peer].add(wire::Urge{kernel.ref});
    if (holding.state != KernelState::interrupted) continue;
    if (nobody_else || state.now >= holding.settled + interruption_pause) {
      send_definition(state, worker, kernel);
    } else {
      kernel.to_remind.push_back(peer);
    }
  }
  fail_hopeless_tasks(state, kernel);
}

void send_definitions(State& state, Worker& worker) {
  for (const bool needed : {true, false}) {
    for (auto newest = state.resident.rbegin(); newest != state.resident.rend(); ++newest) {
      Kernel& kernel = **newest;
      if (kernel.holds == 0 || (kernel.ready_lanes > 0) != needed ||
          worker.holding_of(kernel) != nullptr)
        continue;
      send_definition(state, worker, kernel);
      if (needed) fail_hopeless_tasks(state, kernel);
    }
  }
}

void forget_holdings(State& state, const Worker& worker) {
  for (const auto& [ref, holding] : worker.kernels) {
    Kernel& kernel = *state.kernels_by_ref.at(ref);
    --kernel.holdings;
    kernel.libraries.reset();
    if (holding.refused()) --kernel.refusals;
    std::erase(kernel.to_remind, worker.peer);
    if (kernel.ready_lanes > 0) on_kernel_needed(state, kernel);
  }
}

}  // namespace kernelcast::scheduler
