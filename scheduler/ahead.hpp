// Sends short tasks to the worker that is making their inputs, which saves each a round trip.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Notes a blocked task for `send_ahead`, if a worker is making one of its inputs.
void propose_ahead(State& state, const Task& task);
/// Likewise for the first few dependants of a value whose maker has just gone to a worker.
void propose_dependants(State& state, const Value& value);

/// Sends the tasks that were proposed and are fit to go, as far as their workers have room.
void send_ahead(State& state);

/// The task has left its worker unfinished: takes back all that went ahead on its account.
void take_back_dependants(State& state, Task& task);

}  // namespace kernelcast::scheduler
