// Answers questions about activity, at a cost that doesn't grow with the number of tasks.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Changes nothing but the history.
activity::Report report_activity(State& state, const activity::Query& query);

}  // namespace kernelcast::scheduler
