#include "worker/resources.hpp"

#include <algorithm>
#include <fstream>
#include <string>

#include <sys/resource.h>
#include <unistd.h>

namespace kernelcast::worker {
namespace {

rlimit descriptor_limits() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

std::optional<std::uint64_t> group_memory_bytes(const std::filesystem::path& root,
                                                std::filesystem::path group) {
  std::optional<std::uint64_t> least;
  for (group = group.relative_path();; group = group.parent_path()) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      // "max", which means no limit, fails to read as a number.
      if (std::uint64_t bytes = 0; std::ifstream(root / group / name) >> bytes) {
        least = std::min(bytes, least.value_or(bytes));
      }
    }
    if (group.empty()) return least;
  }
}

std::uint64_t available_memory_bytes() {
  auto bytes = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  std::ifstream groups("/proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    bytes =
        std::min(bytes, group_memory_bytes("/sys/fs/cgroup/" + controllers, path).value_or(bytes));
  }
  return bytes;
}

std::uint64_t descriptor_limit() { return descriptor_limits().rlim_cur; }

void set_descriptor_limit(std::uint64_t count) {
  rlimit limit = descriptor_limits();
  limit.rlim_cur = std::min<rlim_t>(count, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace kernelcast::worker
