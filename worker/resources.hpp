// The memory and the descriptors that a worker may use, and its runners' part of them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace kernelcast::worker {

/// The host's memory, or its control group's limit if that is less.
std::uint64_t available_memory_bytes();

/// The tightest memory limit of the control group `group` and those above it, in the hierarchy
/// mounted at `root`. Both versions of control groups are understood.
std::optional<std::uint64_t> group_memory_bytes(const std::filesystem::path& root,
                                                std::filesystem::path group);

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

}  // namespace kernelcast::worker
