// Why tasks that should have started by now haven't.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Tells each client of delays that have lasted a few seconds, once for each kernel and cause. Does
/// nothing before `State::delays_due`, which it sets.
void report_delays(State& state);

/// Of all clients' tasks, however briefly they have waited. An ID of zeros stands for any kernel.
std::vector<wire::Delay> delays_of(State& state, const Digest& kernel);

}  // namespace kernelcast::scheduler
