// Answers memoized tasks from the disk or from an identical task, and keeps what they give.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Looks for the results of the tasks in memo lanes whose kernel some worker has ready.
void recall_tasks(State& state);
void on_recalled(State& state, const Digest& call, const std::optional<Packed>& results);

/// The task has run well. It is answered once its result is on disk.
void on_memo_result(State& state, Task& task, const Worker& worker,
                    const wire::ResultRecord& result);
/// The ends of the Push of such a task's large result: it came, it can't, or its worker left.
void on_result_pulled(State& state, Task& task);
void on_pull_failed(State& state, Task& task);
void on_pull_interrupted(State& state, Task& task);
void on_kept(State& state, const Digest& call);

/// Does nothing if the task is in no flight.
void leave_flight(State& state, Task& task);
/// Now and then, lets another client's task run in place of one whose client is congested.
void replace_stuck_runners(State& state);
/// Runs the next task of a flight whose runner has left it.
void review_flight(State& state, const Digest& call);

}  // namespace kernelcast::scheduler
