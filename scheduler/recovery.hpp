// Gets a lost value back from its client, which has its bytes or the task that made it.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// What a client still holds from an earlier connection starts as lost.
void on_hold(State& state, Client& client, ByteSpan records);

/// For a ready value of which no copy is left.
void lose_value(State& state, Value& value);
/// Whether a Get waits for it, or a task that has yet to start.
bool is_needed(const Value& value);
/// Asks the client for a lost value, once it is needed.
void recover_value(State& state, Value& value);

/// The value that the Redo is to make, or null if there is no more need. Throws a FormatError.
Value* accept_redo(State& state, Client& client, TaskId id);
/// Tells the client why its Redo gave no value, unless nobody wanted that any more.
void report_failed_redo(State& state, Value& value, const wire::ResultRecord& result);

}  // namespace kernelcast::scheduler
