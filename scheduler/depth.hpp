// How deep workers' queues may be. Deep ones take fewer messages, but keep others waiting.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// As `State::depth`, for the tasks that are sent next.
std::uint64_t depth_for(const State& state);

}  // namespace kernelcast::scheduler
