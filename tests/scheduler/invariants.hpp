// What must hold of the scheduler's state between any two events.
#pragma once

#include <set>

#include "scheduler/state.hpp"

namespace kernelcast::testing {

/// Everything is in one place, and every running total equals what it counts. Throws otherwise.
void check_invariants(const scheduler::State& state, const std::set<wire::ValueId>& shelf);

/// Whether there is no task and no value, nor any trace of one.
bool holds_nothing(const scheduler::State& state);

}  // namespace kernelcast::testing
