// How long the scheduler keeps a definition: while a client, a task or a name holds it, and then a
// little longer, so that one command after another needn't upload it again.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void hold(State& state, Kernel& kernel);
/// The kernel stays where it is until `next_expired` gives it.
void release(State& state, Kernel& kernel);

/// A kernel that has gone unheld too long, or is the oldest of too many, and is now the caller's to
/// erase. Null if there is none.
Kernel* next_expired(State& state);

}  // namespace kernelcast::scheduler
