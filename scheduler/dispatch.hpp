// Decides which waiting tasks go to which workers.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Fills idle slots first, then tops queues up evenly. A task goes only to a worker that has its
/// kernel ready, so no queue ever stands still behind a compilation.
void dispatch(State& state);

}  // namespace kernelcast::scheduler
