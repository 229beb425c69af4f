// The MappingCache of segments.hpp.
#include <algorithm>

#include <sys/stat.h>

#include "store/mapping.hpp"
#include "store/segments.hpp"

namespace kernelcast::store {
namespace {

constexpr std::size_t most_mappings = 16;

}  // namespace

MappingCache::MappingCache(std::size_t most_bytes) : most_bytes_(most_bytes) {}

MappingCache::~MappingCache() = default;

Bytes MappingCache::map(const Blob& blob) {
  struct stat status{};
  // A file on disk is never used again, and a mapping would only keep its room taken.
  if (!blob.in_memory() || blob.size() > most_bytes_ || ::fstat(blob.descriptor(), &status) != 0) {
    return blob.map();
  }
  // A mapping keeps its file, so no other can have come to bear that number.
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.inode == status.st_ino && entry.device == status.st_dev;
  });
  Bytes bytes;
  if (found != entries_.end()) {
    bytes = std::move(found->bytes);
    entries_.erase(found);
  }
  if (bytes.size() < blob.size()) {
    const Descriptor unlocked = reopen_to_read(blob.descriptor());
    if (!unlocked) return blob.map();
    bytes = map_to_read(unlocked.get(), blob.size());
  }
  std::size_t total_bytes = bytes.size();
  for (const Entry& entry : entries_) total_bytes += entry.bytes.size();
  while (total_bytes > most_bytes_ || entries_.size() == most_mappings) {
    total_bytes -= entries_.front().bytes.size();
    entries_.erase(entries_.begin());
  }
  entries_.push_back({status.st_dev, status.st_ino, bytes});
  return bytes.slice(bytes.span().first(blob.size()));
}

void MappingCache::trim() { entries_.clear(); }

}  // namespace kernelcast::store
