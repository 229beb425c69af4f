// Where memoized results are kept, and the format of their files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "kernel_registry/cache_limit.hpp"
#include "store/blob.hpp"

namespace kernelcast::store {

constexpr SizeSetting memo_size{"KERNELCAST_MEMO_SIZE", std::uint64_t{10} << 30};

inline std::filesystem::path memo_folder(const std::filesystem::path& cache_dir) {
  return cache_dir / "memo";
}

inline std::string memo_name(const Digest& key) { return key.hex() + cache_ending::memo; }

/// The length of the file that would hold this much.
std::uint64_t memo_file_bytes(std::uint64_t results_bytes);

/// Like `CacheFiles::read`. Throws a LimitError if the results can't be mapped to be checked.
std::optional<Blob> read_memo(const CacheFiles& files, const std::string& name, bool is_use);

void write_memo(const CacheFiles& files, const Digest& key, ByteSpan results);

}  // namespace kernelcast::store
