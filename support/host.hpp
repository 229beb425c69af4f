// Facts about the host that this process runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace kernelcast {

std::string host_name();

/// The cores that this process may keep busy: the least of its affinity, its control group's quota
/// and its Slurm allocation. At least 1.
int available_cores();

/// The host's memory, or its control group's limit if that is less.
std::uint64_t available_memory_bytes();

/// The resident memory that a process shares with no other, or 0 if it is gone. `process` is its
/// name in /proc: a number, or "self".
std::size_t private_bytes(const std::string& process = "self");

/// The tightest CPU quota, rounded up to whole cores, of the control group `group` and those above
/// it, in the hierarchy mounted at `root`. Both versions of control groups are understood.
std::optional<int> quota_cores(const std::filesystem::path& root, std::filesystem::path group);

/// Likewise, the tightest limit on memory.
std::optional<std::uint64_t> group_memory_bytes(const std::filesystem::path& root,
                                                std::filesystem::path group);

}  // namespace kernelcast
