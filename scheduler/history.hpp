// Keeps the records of kernels, workers, failures and samples up to date.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Comes before each event, and takes a sample of what the one before it left, if one is due. So
/// an idle scheduler needs no timer.
void pass_time(State& state, Time now);

/// With the counts of tasks and slots, but no estimate of waiting work.
activity::Totals totals_of(const State& state);

/// A kernel that was here before goes on with its old record.
void record_arrival(State& state, Kernel& kernel);
void record_departure(State& state, const Kernel& kernel);
/// Puts it first among those that are listed.
void record_use(State& state, const Kernel& kernel);

void record_arrival(State& state, Worker& worker);
/// While it still has its tasks. `was_lost` is whether it went without a word.
void record_departure(State& state, Worker& worker, bool was_lost);

/// Of a task that a worker ran, and that won't be tried again.
void record_run(State& state, Worker& worker, const Task& task, const wire::ResultRecord& result);

activity::Cause cause_of(FailureKind kind);
/// Either of `kernel` and `worker` may be null.
void record_failure(State& state, activity::Cause cause, const Kernel* kernel, const Worker* worker,
                    std::string_view message);

}  // namespace kernelcast::scheduler
