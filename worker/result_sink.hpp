// Where a task writes its results: the outbox while they are small, and otherwise a segment.
#pragma once

#include <optional>

#include "store/segments.hpp"
#include "worker/shared_memory.hpp"

namespace kernelcast::worker {

/// Room for a result is taken before it is written, so a large one is in its segment from the
/// start. Only the small results before it are moved there.
class ResultSink final : public ByteSink {
 public:
  /// Nothing else may add to `outbox`, whose size is aligned, while this is written to.
  ResultSink(SharedSink& outbox, store::SegmentPool& pool, std::size_t large_bytes);

  [[nodiscard]] bool took_segment() const { return segment_.has_value(); }
  /// The results, if they are large. Otherwise they now end the outbox. Throws a LimitError.
  store::Blob finish();

 private:
  void grow(std::size_t capacity) override;
  void follow_outbox();

  SharedSink& outbox_;
  store::SegmentPool& pool_;
  std::size_t large_bytes_;
  std::optional<store::SegmentSink> segment_;
};

}  // namespace kernelcast::worker
