// The memory and the descriptors that a worker may use, and its runners' part of them.
#pragma once

#include <cstdint>

namespace kernelcast::worker {

/// How `--memory` is divided. A quarter is left for the results that are being written. Runners'
/// spare segments and mappings may take half, but only while the shelf has no use for it.
struct MemoryPlan {
  MemoryPlan(std::uint64_t memory_bytes, std::uint32_t slots)
      : shelf_bytes(memory_bytes / 4 * 3),
        thrifty_bytes(memory_bytes / 4),
        runner_spare_bytes(memory_bytes / 2 / slots) {}

  std::uint64_t shelf_bytes;
  std::uint64_t thrifty_bytes;  ///< With more than this on the shelf, runners keep nothing spare.
  std::uint64_t runner_spare_bytes;
};

/// The soft limit. A service raises its own, and a worker needs that, since each large value takes
/// a descriptor. Kernels get what it was before: `select` fails on high numbers.
std::uint64_t descriptor_limit();
void set_descriptor_limit(std::uint64_t count);

/// When memory runs out, Linux then kills this process before its parent, unless that has taken
/// half of all there is.
void volunteer_for_oom_killer();

}  // namespace kernelcast::worker
