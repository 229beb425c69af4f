// Chooses where each wanted copy of a large value comes from.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Starts the transfers of a ready value that can start, and drops a relayed copy that has served.
void route_value(State& state, Value& value);

/// Gives the copy's source room for another, if it took any.
void end_transfer(State& state, Copy& copy);
/// Starts what waited for that room.
void review_source(State& state, PeerId peer);

}  // namespace kernelcast::scheduler
