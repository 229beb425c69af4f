// Memoizes calls in this process, in the store that a scheduler on this host uses too.
#pragma once

#include <functional>
#include <memory>

#include "support/hash.hpp"

namespace kernelcast::python {

/// A call's packed results. With an `owner` they are the receiver's alone, to keep and to change.
struct PackedResults {
  ByteSpan bytes;
  std::shared_ptr<void> owner;
};

/// What is kept under `key`, or else what `run` gives, which is then kept. Nothing is kept if `run`
/// throws. Threads with one key take turns, and share a success. Call it with the GIL, which it
/// releases to wait.
PackedResults memoized(const Digest& key, const std::function<PackedResults()>& run);

}  // namespace kernelcast::python
