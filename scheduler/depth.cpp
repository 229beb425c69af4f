#include "scheduler/depth.hpp"

#include "scheduler/sender.hpp"

namespace kernelcast::scheduler {
namespace {

constexpr std::uint64_t deep = 4;

bool has_rival(const State& state, const Client& client) {
  return std::ranges::any_of(state.clients, [&](const auto& entry) {
    const Client& other = entry.second;
    return &other != &client && (!other.kernels.empty() || !other.lanes.empty());
  });
}

/// Towards the end, one worker's deep queue might outlast all the others'.
bool is_near_end(const State& state, const Lane& next) {
  const std::uint64_t task_ns = expected_ns(*next.kernel, next.waiting.front().rows, deep);
  return state.workers.size() > 1 &&
         state.tasks_waiting * task_ns < 2 * deep * horizon_ns * state.slots;
}

}  // namespace

std::uint64_t depth_for(const State& state) {
  if (state.ready_clients.size() != 1) return 1;
  const Client& client = state.ready_clients.front();
  const bool is_shallow = client.gives_priorities || has_rival(state, client) ||
                          is_near_end(state, *client.ready_lanes.begin()->second);
  return is_shallow ? 1 : deep;
}

}  // namespace kernelcast::scheduler
