#include "store/spare_memory.hpp"

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace kernelcast::store {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t plenty_bytes = std::uint64_t{1} << 62;

/// The number after `label` on the first line that starts with it.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// Relative to the hierarchy's root.
fs::path own_group(const fs::path& root) {
  constexpr std::string_view mark = "0::/";
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with(mark)) return line.substr(mark.size());
  }
  return {};
}

std::uint64_t spare_in_group(const fs::path& folder, std::uint64_t swap_bytes) {
  const auto limit = number_in(folder / "memory.max");
  if (!limit) return plenty_bytes;
  // The rest of what it uses is mostly cached files, which make way.
  const std::uint64_t used = number_in(folder / "memory.stat", "anon").value_or(0) +
                             number_in(folder / "memory.stat", "shmem").value_or(0);
  return *limit - std::min(*limit, used) +
         std::min(swap_bytes, number_in(folder / "memory.swap.max").value_or(swap_bytes));
}

}  // namespace

std::uint64_t spare_memory_bytes(const fs::path& root) {
  const fs::path host = root / "proc/meminfo";
  const std::uint64_t swap_bytes = number_in(host, "SwapFree:").value_or(0) * 1024;
  const auto available_kib = number_in(host, "MemAvailable:");
  std::uint64_t spare = available_kib ? (*available_kib * 1024) + swap_bytes : plenty_bytes;
  for (fs::path group = own_group(root);; group = group.parent_path()) {
    spare = std::min(spare, spare_in_group(root / "sys/fs/cgroup" / group, swap_bytes));
    if (!group.has_relative_path()) return spare;
  }
}

}  // namespace kernelcast::store
