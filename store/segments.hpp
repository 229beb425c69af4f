// Shared memory to write blobs into. Pages that are mapped already fill several times faster than
// new ones, so a segment that nobody reads any more is used again.
#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "store/blob.hpp"

namespace kernelcast::store {

class Segment;

/// Safe to use from many threads. A forked child never uses its parent's segments.
class SegmentPool {
 public:
  /// Its owner calls `trim` this long after the last use.
  static constexpr std::chrono::seconds patience{5};

  /// It remembers a few of the latest segments. Those that nobody reads take at most `spare_bytes`.
  explicit SegmentPool(std::size_t spare_bytes);
  ~SegmentPool();

  /// Forgets every segment, whose memory then goes with its last reader.
  void trim();
  [[nodiscard]] bool empty() const;

 private:
  friend class SegmentSink;
  struct State;
  std::shared_ptr<State> state_;
};

/// Takes no segment until it first grows. Throws a LimitError if there is no memory.
class SegmentSink final : public ByteSink {
 public:
  explicit SegmentSink(SegmentPool& pool);
  ~SegmentSink();

  /// What was written, which this process can no longer change. Leaves the sink empty.
  Blob seal();

  /// For a value that comes in parts. It picks a segment as `reserve` would, but leaves the finding
  /// of new pages to each `extend`, so that no call takes long.
  void expect(std::size_t size_bytes);

 private:
  void grow(std::size_t capacity) override;
  void choose_segment(std::size_t size_bytes);

  std::shared_ptr<SegmentPool::State> pool_;
  std::unique_ptr<Segment> segment_;
  /// The first few bytes, which say nothing of the size to come.
  Buffer head_;
  std::size_t expected_bytes_ = 0;
};

/// Keeps the mappings of the latest blobs, and uses one again for a later blob in the same segment.
/// They don't count as readers. For one thread. Its owner calls `trim` as for a SegmentPool.
class MappingCache {
 public:
  explicit MappingCache(std::size_t most_bytes);
  ~MappingCache();

  /// Read-only, and right while somebody holds the blob. Throws a LimitError.
  Bytes map(const Blob& blob);
  void trim();
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    dev_t device;
    ino_t inode;
    Bytes bytes;
  };

  std::size_t most_bytes_;
  std::vector<Entry> entries_;  ///< The latest last.
};

}  // namespace kernelcast::store
