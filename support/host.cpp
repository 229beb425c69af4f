#include "support/host.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <fstream>
#include <vector>

#include <sched.h>
#include <unistd.h>

namespace kernelcast {
namespace {

int affinity_cores() {
  // One cpu_set_t stops at 1,024 cores.
  std::vector<cpu_set_t> sets(16);
  const std::size_t size = sets.size() * sizeof(cpu_set_t);
  if (::sched_getaffinity(0, size, sets.data()) != 0) return 1;
  return CPU_COUNT_S(size, sets.data());
}

std::optional<int> own_quota(const std::filesystem::path& folder) {
  long long quota = 0;
  long long period = 0;
  // "max", which means no quota, fails to read as a number.
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<long long>((quota + period - 1) / period, INT_MAX));
}

struct ControlGroup {
  std::filesystem::path root;
  std::filesystem::path group;
};

/// Those of this process that may hold `controller`.
std::vector<ControlGroup> control_groups(const std::string& controller) {
  std::vector<ControlGroup> found;
  std::ifstream groups("/proc/self/cgroup");
  // Each line is ID:CONTROLLERS:PATH, and version 2 names no controllers.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    if (controllers.empty() ||
        ("," + controllers + ",").find("," + controller + ",") != std::string::npos) {
      found.push_back({"/sys/fs/cgroup/" + controllers, path});
    }
  }
  return found;
}

/// The number that a variable starts with, if it is above 0. Slurm's 0 stands for all there is.
std::optional<int> count_in(const char* variable) {
  const char* text = std::getenv(variable);
  const long count = text == nullptr ? 0 : std::strtol(text, nullptr, 10);
  if (count <= 0 || count > INT_MAX) return std::nullopt;
  return static_cast<int>(count);
}

/// The processes that `srun` started on a node share what the job has there. The variable is a list
/// such as "4(x2),3". With --pty, only the one that has the terminal does anything.
int tasks_on_node() {
  return count_in("SLURM_PTY_PORT") ? 1 : count_in("SLURM_STEP_TASKS_PER_NODE").value_or(1);
}

std::optional<int> allocated_cores() {
  if (const auto cores = count_in("SLURM_CPUS_PER_TASK")) return cores;
  const auto on_node = count_in("SLURM_CPUS_ON_NODE");
  if (!on_node) return std::nullopt;
  return std::max(*on_node / tasks_on_node(), 1);
}

std::optional<std::uint64_t> allocated_memory_bytes() {
  constexpr std::uint64_t mebibyte = 1 << 20;
  if (const auto on_node = count_in("SLURM_MEM_PER_NODE")) {
    return mebibyte * *on_node / tasks_on_node();
  }
  const auto per_core = count_in("SLURM_MEM_PER_CPU");
  if (!per_core) return std::nullopt;
  return mebibyte * *per_core * allocated_cores().value_or(1);
}

}  // namespace

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "host";
}

std::size_t private_bytes(const std::string& process) {
  std::size_t mapped = 0;
  std::size_t resident = 0;
  std::size_t shared = 0;
  std::ifstream("/proc/" + process + "/statm") >> mapped >> resident >> shared;
  return (resident - shared) * static_cast<std::size_t>(::getpagesize());
}

std::optional<int> quota_cores(const std::filesystem::path& root, std::filesystem::path group) {
  std::optional<int> least;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (const auto cores = own_quota(root / group))
      least = std::min(*cores, least.value_or(INT_MAX));
    if (group.empty()) return least;
  }
}

int available_cores() {
  int cores = affinity_cores();
  for (const auto& [root, group] : control_groups("cpu")) {
    cores = std::min(cores, quota_cores(root, group).value_or(cores));
  }
  return std::max(std::min(cores, allocated_cores().value_or(cores)), 1);
}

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
  for (const auto& [root, group] : control_groups("memory")) {
    bytes = std::min(bytes, group_memory_bytes(root, group).value_or(bytes));
  }
  return std::min(bytes, allocated_memory_bytes().value_or(bytes));
}

}  // namespace kernelcast
