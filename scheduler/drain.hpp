// Lets a worker go gently: sends it no more tasks, and saves the values that only it has.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// The worker keeps the tasks that it has, until it returns them or drains.
void on_retire(State& state, Worker& worker);

/// Forgets the worker's copies that are small or unfinished, and has the others looked at.
void begin_hand_over(State& state, Worker& worker);

/// For a large value that is ready: has it pushed if only leaving workers have it, and releases
/// them once it is safe.
void hand_over(State& state, Value& value);

/// Says Goodbye to the leaving workers that have nothing left to give.
void dismiss_drained(State& state);

}  // namespace kernelcast::scheduler
