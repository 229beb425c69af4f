#include "scheduler/settle.hpp"

#include "scheduler/broadcast.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/routes.hpp"
#include "scheduler/transfers.hpp"
#include "scheduler/values.hpp"

namespace kernelcast::scheduler {
namespace {

template <class T>
T take_last(std::vector<T>& items) {
  const T last = items.back();
  items.pop_back();
  return last;
}

}  // namespace

void settle(State& state) {
  while (true) {
    if (!state.touched_values.empty()) {
      Value* value = find_value(state, state.touched_values.front());
      state.touched_values.pop_front();
      if (value != nullptr) review_value(state, *value);
    } else if (!state.touched_flights.empty()) {
      review_flight(state, take_last(state.touched_flights));
    } else if (!state.touched_sources.empty()) {
      review_source(state, take_last(state.touched_sources));
    } else if (!state.touched_leftovers.empty()) {
      const auto [peer, id] = take_last(state.touched_leftovers);
      if (Worker* worker = find_worker(state, peer)) discard_result(state, *worker, id);
    } else if (!state.needed_kernels.empty()) {
      Kernel& kernel = *take_last(state.needed_kernels);
      if (kernel.ready_lanes > 0) on_kernel_needed(state, kernel);
    } else {
      return;
    }
  }
}

}  // namespace kernelcast::scheduler
