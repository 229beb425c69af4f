// Keeps a cache folder within its size, dropping the least recently used entries first.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernel_registry/cache_files.hpp"

namespace kernelcast {

/// From text such as "500M" or "1.5GiB"; the units are powers of 1024. Throws an ArgumentError that
/// names `origin`, the flag or variable that gave it.
std::uint64_t parse_size(std::string_view text, std::string_view origin);
/// Such as "12K" or "1.5G".
std::string describe_size(std::uint64_t bytes);

/// A folder's limit, which an environment variable may give.
struct SizeSetting {
  const char* variable;
  std::uint64_t default_bytes;

  /// Throws as `parse_size` does.
  [[nodiscard]] std::uint64_t bytes() const;
};

constexpr SizeSetting cache_size{"KERNELCAST_CACHE_SIZE", std::uint64_t{1} << 30};

/// What a file of this length counts as: whole blocks of 4 KiB.
std::uint64_t size_on_disk(std::uint64_t length_bytes);

struct Pruned {
  std::size_t removed = 0;
  std::uint64_t freed_bytes = 0;
  std::size_t kept = 0;
  std::uint64_t kept_bytes = 0;
  std::string trouble;  ///< Why an entry that should have gone did not, if any.
};

/// Removes entries until they take `limit_bytes` at most, and what ended processes left behind.
Pruned prune_cache(const CacheFiles& files, std::uint64_t limit_bytes);

/// Makes the folder if need be, has `write` put an entry there, and prunes if the count, which all
/// processes share, has passed the limit. Throws an Error, also if the limit can't be kept.
void add_entry(const std::filesystem::path& folder, std::uint64_t size_bytes,
               std::uint64_t limit_bytes, const std::function<void(const CacheFiles&)>& write);

}  // namespace kernelcast
