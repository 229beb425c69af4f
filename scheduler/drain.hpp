// Saves the values that only a draining worker has, and then lets it go.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Forgets the worker's copies that are small or unfinished, and has the others looked at.
void begin_hand_over(State& state, Worker& worker);

/// For a large value that is ready: has it pushed if only leaving workers have it, and releases
/// them once it is safe.
void hand_over(State& state, Value& value);

/// Says Goodbye to the leaving workers that have nothing left to give.
void dismiss_drained(State& state);

}  // namespace kernelcast::scheduler
