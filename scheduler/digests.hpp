// Completes a memoized task's description with the digests of its inputs, each hashed once.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// Marks a linked task as memoized. Throws a FormatError if the description doesn't fit it.
void describe_task(Task& task, ByteSpan description);

/// For a memoized task whose inputs are ready. Once it has their digests, it waits to be recalled.
void gather_digests(State& state, Task& task);

/// Has a large value hashed, if a task waits for that and nobody is at it.
void ask_for_digest(State& state, Value& value);
/// Without `content`, the tasks that waited for it run as if they weren't memoized.
void on_digest(State& state, PeerId hasher, ValueId id, const std::optional<Digest>& content);

}  // namespace kernelcast::scheduler
