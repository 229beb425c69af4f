// Blobs of known content, and what the system says of their files.
#pragma once

#include <algorithm>
#include <cstring>

#include <sys/stat.h>

#include "store/segments.hpp"

namespace kernelcast::testing {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = kib * kib;

inline store::Blob blob_of(store::SegmentPool& pool, std::size_t size_bytes, char letter) {
  store::SegmentSink sink(pool);
  std::memset(sink.extend(size_bytes), letter, size_bytes);
  return sink.seal();
}

inline store::Blob blob_of(std::size_t size_bytes, char letter) {
  store::SegmentPool pool(0);
  return blob_of(pool, size_bytes, letter);
}

/// Whether they are all `letter`, and there is at least one.
inline bool is_all(ByteSpan bytes, char letter) {
  return !bytes.empty() && static_cast<char>(bytes[0]) == letter &&
         std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0;
}

inline struct stat status_of(int file) {
  struct stat status{};
  ::fstat(file, &status);
  return status;
}

inline ino_t inode_of(const store::Blob& blob) { return status_of(blob.descriptor()).st_ino; }

/// The memory or disk that the file takes.
inline std::size_t taken_bytes(int file) {
  return static_cast<std::size_t>(status_of(file).st_blocks) * 512;
}

}  // namespace kernelcast::testing
