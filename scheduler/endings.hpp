// The ways in which a task ends, and what each means for its client and its value.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Of a result's value, wherever that is. Throws a FormatError.
std::uint64_t size_of(const wire::ResultRecord& result);

/// A kernel can write over an earlier task's failure, and its worker mustn't be dropped for that.
Failure failure_in(const wire::ResultRecord& result);

/// Takes the task from its lane, or back from its worker, and leaves it blocked.
void withdraw_task(State& state, Task& task);

/// A worker that keeps the value has its Copy already.
void end_with_value(State& state, Task& task, const wire::Results& head, wire::ResultRecord result);
/// For a failure, `inherited`, `unwanted` or `suspect`.
void end_without_value(State& state, Task& task, const wire::Results& head,
                       const wire::ResultRecord& result);

void fail_task(State& state, Task& task, const Failure& failure);
/// Ends each task that needs the value, which the client knows to have come to nothing.
void disinherit_dependants(State& state, Value& value);
/// For a task that its client has freed, and that nothing needs.
void abandon_task(State& state, Task& task);
/// Its client will send its rows one by one.
void hand_back_piece(State& state, Task& task);
/// Its client is told nothing.
void cancel_task(State& state, Task& task);

}  // namespace kernelcast::scheduler
