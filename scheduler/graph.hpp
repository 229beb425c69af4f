// Ties tasks to their inputs, and queues them depth first as those become ready.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Makes it if need be.
Value& result_of(Task& task);

/// Calls `visit` with each Reference.
template <class Visit>
void for_each_reference(ByteSpan references, Visit visit) {
  for (ByteReader reader(references); !reader.done();) visit(reader.get<wire::Reference>());
}

/// An input that is unknown counts as lost. Throws a FormatError for one that can't be.
void link_task(State& state, Task& task, ByteSpan references);
/// Queues a task that was just linked, or leaves it to wait for its inputs.
void admit_task(State& state, Task& task);

/// Marks the value ready, and queues the tasks that waited for it alone.
void release_dependants(State& state, Value& value);
/// The value is no longer ready, so its dependants wait again, wherever they were.
void block_dependants(State& state, Value& value);

/// Takes a task from a worker that no longer has it, and puts it first in its lane.
void requeue_task(State& state, Task& task);

}  // namespace kernelcast::scheduler
