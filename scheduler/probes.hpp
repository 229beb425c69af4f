// Round trips to a worker, which show that it is alive and has read all that went before.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

wire::RequestId send_probe(State& state, Worker& worker);
void on_probe_answered(const State& state, Worker& worker, wire::RequestId probe);

/// Whether the worker has answered since the last dispatch. If not, sees to it that it is asked.
bool prove_alive(State& state, Worker& worker);
/// A worker was lost, and what took it may have taken others, whose answers are still on their way.
void doubt_all_workers(State& state);

}  // namespace kernelcast::scheduler
