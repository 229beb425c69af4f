#include "store/segments.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <ranges>

#include "store/mapping.hpp"
#include "store/segment.hpp"
#include "store/spare_memory.hpp"

namespace kernelcast::store {
namespace {

/// Each takes a descriptor, and a look whenever a segment is wanted.
constexpr std::size_t most_segments = 16;
constexpr std::size_t most_head_bytes = 32 << 10;
/// The host is asked whether it has the memory each time that a value grows by this much.
constexpr std::size_t unasked_bytes = 64 << 20;

using Segments = std::vector<std::unique_ptr<Segment>>;

}  // namespace

/// Segments are destroyed outside the lock, since freeing pages takes a while. A forked child never
/// takes the lock, which another thread may have held at the fork.
struct SegmentPool::State {
  /// The unread segment that is nearest in size, within a factor of two and above `least_bytes`.
  std::unique_ptr<Segment> take(std::size_t size_bytes, std::size_t least_bytes) {
    if (origin.forked()) return nullptr;
    const auto distance = [&](const std::unique_ptr<Segment>& segment) {
      return std::max(segment->filled_bytes(), size_bytes) -
             std::min(segment->filled_bytes(), size_bytes);
    };
    const std::scoped_lock lock(mutex);
    auto best = segments.end();
    for (auto each = segments.begin(); each != segments.end(); ++each) {
      const std::size_t filled = (*each)->filled_bytes();
      if (filled <= least_bytes || filled < size_bytes / 2 || filled / 2 > size_bytes) continue;
      if ((best == segments.end() || distance(*each) <= distance(*best)) && (*each)->unread())
        best = each;
    }
    if (best == segments.end()) return nullptr;
    auto taken = std::move(*best);
    segments.erase(best);
    return taken;
  }

  void keep(std::unique_ptr<Segment> segment) {
    if (origin.forked()) return;
    {
      const std::scoped_lock lock(mutex);
      segments.push_back(std::move(segment));
    }
    shed(spare_bytes);
  }

  /// Drops the oldest segments that are too many, or that are unread beyond `allowed_bytes`.
  void shed(std::size_t allowed_bytes) {
    if (origin.forked()) return;
    Segments dropped;
    const std::scoped_lock lock(mutex);
    std::size_t kept = 0;
    for (auto& each : segments | std::views::reverse) {
      const std::size_t spare = each->unread() ? each->filled_bytes() : 0;
      if (kept == most_segments || spare > allowed_bytes) {
        dropped.push_back(std::move(each));
      } else {
        allowed_bytes -= spare;
        ++kept;
      }
    }
    std::erase(segments, nullptr);
  }

  /// Throws a LimitError unless the host can spare `more_bytes` for a value of `size_bytes`.
  void make_room(std::size_t more_bytes, std::size_t size_bytes) {
    if (more_bytes <= spare_memory_bytes()) return;
    shed(0);
    if (more_bytes <= spare_memory_bytes()) return;
    errno = ENOMEM;
    throw_shortage("find shared memory for", size_bytes);
  }

  std::size_t spare_bytes = 0;
  Origin origin;
  std::mutex mutex;
  Segments segments;  ///< The latest last.
};

SegmentPool::SegmentPool(std::size_t spare_bytes) : state_(std::make_shared<State>()) {
  state_->spare_bytes = spare_bytes;
}

SegmentPool::~SegmentPool() = default;

void SegmentPool::trim() {
  if (state_->origin.forked()) return;
  Segments dropped;
  const std::scoped_lock lock(state_->mutex);
  dropped.swap(state_->segments);
}

bool SegmentPool::empty() const {
  if (state_->origin.forked()) return true;
  const std::scoped_lock lock(state_->mutex);
  return state_->segments.empty();
}

SegmentSink::SegmentSink(SegmentPool& pool) : pool_(pool.state_) {}

SegmentSink::~SegmentSink() = default;

void SegmentSink::choose_segment(std::size_t size_bytes) {
  const std::size_t filled = segment_ ? segment_->filled_bytes() : 0;
  if (segment_ && size_bytes <= filled) return;
  // To move is worth it only if it spares more new pages than it copies old ones.
  auto chosen = pool_->take(size_bytes, filled + (size_ / 2));
  if (chosen) {
    chosen->reclaim();
  } else if (segment_) {
    return;
  } else {
    pool_->shed(pool_->spare_bytes);
    chosen = std::make_unique<Segment>(size_bytes);
  }
  chosen->fill(size_);
  std::copy_n(data_, size_, chosen->data());
  std::swap(segment_, chosen);
  data_ = segment_->data();
  capacity_ = segment_->filled_bytes();
  if (chosen) pool_->keep(std::move(chosen));
}

void SegmentSink::expect(std::size_t size_bytes) {
  expected_bytes_ = std::max(size_bytes, size_);
  choose_segment(expected_bytes_);
}

void SegmentSink::grow(std::size_t capacity) {
  if (!segment_ && capacity <= most_head_bytes) {
    head_.reserve(most_head_bytes);
    data_ = head_.data();
    capacity_ = most_head_bytes;
    return;
  }
  if (capacity > expected_bytes_) choose_segment(capacity);
  const std::size_t filled = segment_->filled_bytes();
  if (capacity / unasked_bytes > filled / unasked_bytes) {
    pool_->make_room(std::max(capacity, filled) - filled, capacity);
  }
  try {
    if (capacity <= expected_bytes_) {
      segment_->fill_briefly(capacity);
    } else {
      segment_->fill(capacity);
    }
  } catch (const LimitError&) {
    data_ = segment_->data();
    throw;
  }
  data_ = segment_->data();
  capacity_ = segment_->filled_bytes();
}

Blob SegmentSink::seal() {
  if (!segment_) choose_segment(size_);
  Blob blob = segment_->seal(size_);
  data_ = nullptr;
  size_ = capacity_ = expected_bytes_ = 0;
  pool_->keep(std::move(segment_));
  return blob;
}

}  // namespace kernelcast::store
