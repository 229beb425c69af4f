#include "scheduler/holds.hpp"

namespace kernelcast::scheduler {
namespace {

void leave_unheld(State& state, Kernel& kernel) {
  const auto place = std::exchange(kernel.unheld_place, std::nullopt);
  if (!place) return;
  state.unheld_bytes -= (*place)->size_bytes;
  state.unheld.erase(*place);
}

}  // namespace

void hold(State& state, Kernel& kernel) {
  ++kernel.holds;
  leave_unheld(state, kernel);
}

void release(State& state, Kernel& kernel) {
  if (--kernel.holds > 0) return;
  kernel.unheld_place =
      state.unheld.insert(state.unheld.end(), {&kernel, state.now, kernel.body.size()});
  state.unheld_bytes += kernel.body.size();
  if (!std::exchange(kernel.ran_while_held, false)) return;
  for (const auto& [peer, worker] : state.workers) {
    if (worker.holding_of(kernel) != nullptr) state.mail[peer].add(wire::Unheld{kernel.ref});
  }
}

Kernel* next_expired(State& state) {
  if (state.unheld.empty()) return nullptr;
  const Limits& limits = state.limits;
  const Unheld oldest = state.unheld.front();
  if (state.unheld.size() <= limits.unheld_kernels && state.unheld_bytes <= limits.unheld_bytes &&
      state.now < oldest.since + limits.unheld_time) {
    return nullptr;
  }
  leave_unheld(state, *oldest.kernel);
  return oldest.kernel;
}

}  // namespace kernelcast::scheduler
