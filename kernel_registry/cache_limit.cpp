// The shared count is the length of one file, a byte for each block. Appending needs no lock, so no
// process waits for another. Each pruning measures the folder, and sets the count right.
#include "kernel_registry/cache_limit.hpp"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <set>
#include <system_error>
#include <tuple>

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

namespace kernelcast {
namespace {

constexpr const char* count_name = "kernelcast.usage";
constexpr std::uint64_t block_bytes = 4096;
constexpr std::string_view units = "KMGT";
/// A draft lasts for one write, and a held lock is renewed several times a second.
constexpr std::time_t stale_after_s = 600;
constexpr std::time_t day_s = 86'400;

struct File {
  std::string name;
  std::uint64_t size_bytes = 0;
  timespec used{};
};

struct Survey {
  std::vector<File> entries;  ///< Least recently used first.
  std::vector<std::string> seen;
};

/// Removes stale transient files on its way.
Survey survey(const CacheFiles& files, bool emptying) {
  Survey found;
  const std::time_t now = std::time(nullptr);
  for (std::string& name : files.names()) {
    const CacheFileKind kind = kind_of_cache_file(name);
    if (kind == CacheFileKind::foreign) continue;
    if (kind == CacheFileKind::seen) {
      found.seen.push_back(std::move(name));
      continue;
    }
    const auto status = files.status_of(name);
    if (!status || !S_ISREG(status->st_mode)) continue;
    if (kind == CacheFileKind::entry) {
      found.entries.push_back({std::move(name), size_on_disk(status->st_size), status->st_mtim});
    } else if (now - status->st_mtime > stale_after_s ||
               (emptying && name.ends_with(cache_ending::damaged))) {
      files.remove(name);
    }
  }
  std::ranges::sort(found.entries, {}, [](const File& file) {
    return std::tie(file.used.tv_sec, file.used.tv_nsec, file.name);
  });
  return found;
}

/// Sets the count to what a survey measures, plus what others add during that survey.
class Correction {
 public:
  explicit Correction(const CacheFiles& files)
      : files_(&files), count_(files.open_file(count_name, O_WRONLY | O_CREAT)) {
    if (count_) ::fstat(count_.get(), &before_);
  }

  void apply(std::uint64_t measured_bytes) const {
    // Each correction makes a new file. One that was overtaken knows nothing of the latest entries.
    const auto now = files_->status_of(count_name);
    if (!now || (count_ && now->st_ino != before_.st_ino)) return;
    const off_t blocks = static_cast<off_t>(measured_bytes / block_bytes) +
                         std::max<off_t>(now->st_size - before_.st_size, 0);
    if (!files_->remove(count_name) || blocks == 0) return;
    const Descriptor file = files_->open_file(count_name, O_WRONLY | O_CREAT);
    if (!file || ::ftruncate(file.get(), blocks) != 0) files_->remove(count_name);
  }

 private:
  const CacheFiles* files_;
  Descriptor count_;  ///< Held open, so that no later count gets its inode.
  struct stat before_{};
};

/// Does nothing to entries that fit in `limit_bytes`, and otherwise leaves `goal_bytes` of them.
Pruned prune(const CacheFiles& files, std::uint64_t limit_bytes, std::uint64_t goal_bytes) {
  const Correction correction(files);
  const Survey found = survey(files, limit_bytes == 0);
  Pruned pruned;
  for (const File& entry : found.entries) pruned.kept_bytes += entry.size_bytes;
  if (pruned.kept_bytes <= limit_bytes) goal_bytes = limit_bytes;
  std::set<std::string> still_seen;
  for (const File& entry : found.entries) {
    if (pruned.kept_bytes > goal_bytes) {
      if (files.remove(entry.name)) {
        ++pruned.removed;
        pruned.freed_bytes += entry.size_bytes;
        pruned.kept_bytes -= entry.size_bytes;
        continue;
      }
      const std::string why = std::generic_category().message(errno);
      pruned.trouble = fmt::format("can't remove {}: {}", files.path_of(entry.name), why);
    }
    ++pruned.kept;
    if (entry.name.ends_with(cache_ending::native)) {
      still_seen.insert(entry.name.substr(0, entry.name.find('-')) + cache_ending::seen);
    }
  }
  for (const std::string& name : found.seen) {
    if (!still_seen.contains(name)) files.remove(name);
  }
  correction.apply(pruned.kept_bytes);
  return pruned;
}

/// False if the count can't be relied on, or is due for its daily correction, or passes the limit.
bool add_to_count(const CacheFiles& files, std::uint64_t size_bytes, std::uint64_t limit_bytes) {
  const Descriptor file = files.open_file(count_name, O_WRONLY | O_APPEND);
  struct stat before{};
  if (!file || ::fstat(file.get(), &before) != 0) return false;
  const std::string blocks(size_bytes / block_bytes, '\0');
  if (::write(file.get(), blocks.data(), blocks.size()) != std::ssize(blocks)) return false;
  const auto count = static_cast<std::uint64_t>(::lseek(file.get(), 0, SEEK_CUR));
  return before.st_size != 0 && count <= limit_bytes / block_bytes &&
         before.st_mtime / day_s == std::time(nullptr) / day_s;
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view origin) {
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  std::string unit;
  for (const char letter : text.substr(rest - text.data())) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (const auto power = unit.empty() ? units.npos : units.find(unit[0]); power != units.npos) {
    number = std::ldexp(number, 10 * (static_cast<int>(power) + 1));
    unit.erase(0, unit.ends_with("IB") && unit.size() == 3 ? 2 : 1);
  }
  const bool in_range = number >= 0 && number < std::ldexp(1.0, 63);
  if (error != std::errc() || !in_range || !(unit.empty() || unit == "B")) {
    throw ArgumentError(fmt::format(
        "{} is \"{}\", which is no size; give a number of bytes, or one with K, M, G or T, such as "
        "500M",
        origin, text));
  }
  return static_cast<std::uint64_t>(number);
}

std::string describe_size(std::uint64_t bytes) {
  if (bytes < 1024) return std::to_string(bytes);
  auto number = static_cast<double>(bytes) / 1024;
  std::size_t power = 0;
  for (; number >= 1024 && power + 1 < units.size(); ++power) number /= 1024;
  return fmt::format("{}{}", std::round(number * 10) / 10, units[power]);
}

std::uint64_t SizeSetting::bytes() const {
  const char* given = std::getenv(variable);
  if (given == nullptr || *given == '\0') return default_bytes;
  return parse_size(given, variable);
}

std::uint64_t size_on_disk(std::uint64_t length_bytes) {
  return std::max<std::uint64_t>(round_up(length_bytes, block_bytes), block_bytes);
}

Pruned prune_cache(const CacheFiles& files, std::uint64_t limit_bytes) {
  return prune(files, limit_bytes, limit_bytes);
}

void add_entry(const std::filesystem::path& folder, std::uint64_t size_bytes,
               std::uint64_t limit_bytes, const std::function<void(const CacheFiles&)>& write) {
  CacheFiles files = CacheFiles::make(folder);
  try {
    write(files);
  } catch (const Error&) {
    if (!files.gone()) throw;
    files = CacheFiles::make(folder);
    write(files);
  }
  if (add_to_count(files, size_bytes, limit_bytes)) return;
  // The room that this leaves is what spares the next stores a survey.
  const std::uint64_t goal_bytes = std::max(limit_bytes - (limit_bytes / 10), size_bytes);
  const Pruned pruned = prune(files, limit_bytes, goal_bytes);
  if (pruned.kept_bytes > limit_bytes) throw Error(pruned.trouble);
}

}  // namespace kernelcast
