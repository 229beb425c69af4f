// How much memory is left. Shared memory that passes it is not refused: a process is killed.
#pragma once

#include <cstdint>
#include <filesystem>

namespace kernelcast::store {

/// The most that this process could still get, by its host and its control groups (version 2), with
/// swap. Huge if they don't say. `root` is where /proc and /sys are.
std::uint64_t spare_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace kernelcast::store
