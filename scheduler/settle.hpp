// Follows an event's consequences to their end, in a loop rather than by recursion.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Leaves nothing touched, and no kernel newly needed.
void settle(State& state);

}  // namespace kernelcast::scheduler
