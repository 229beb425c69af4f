// What a memoized call's key holds of its arguments.
#pragma once

#include "kernel_registry/linked_call.hpp"

namespace kernelcast::store {

/// Digests, one after another: first one of the call's form and the arguments' types, then for each
/// input one of its content. That of a linked argument is left as zeros, for whoever has the value
/// to fill in with its `content_digest`. An argument gives the same description whether it is
/// passed itself, was put, or is a task's only result.
Buffer describe_call(std::span<const Port> inputs, std::span<const LinkedArgument> arguments);

}  // namespace kernelcast::store
