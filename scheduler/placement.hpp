// Keeps tasks with their large inputs, unless moving those is quicker than waiting.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// For a task whose inputs are all ready.
Home home_of(State& state, const Task& task);

bool has_large_inputs(const Worker& worker, const Task& task);

enum class Verdict : std::uint8_t {
  take,
  leave,
  choked,  ///< The worker would have to fetch for it, and is fetching for enough tasks already.
};

/// Whether a worker that can serve the lane should have its first task. May set the state's
/// `wake_time` and `left_to_home`.
Verdict judge_place(State& state, const Lane& lane, const Worker& worker);

}  // namespace kernelcast::scheduler
