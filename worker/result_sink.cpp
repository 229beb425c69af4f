#include "worker/result_sink.hpp"

#include <algorithm>

namespace kernelcast::worker {

ResultSink::ResultSink(SharedSink& outbox, store::SegmentPool& pool, std::size_t large_bytes)
    : outbox_(outbox), pool_(pool), large_bytes_(large_bytes) {
  follow_outbox();
}

void ResultSink::follow_outbox() {
  data_ = outbox_.data() + outbox_.size();
  capacity_ = std::min(outbox_.capacity() - outbox_.size(), large_bytes_ - 1);
}

void ResultSink::grow(std::size_t capacity) {
  if (capacity < large_bytes_ && !segment_) {
    outbox_.reserve(outbox_.size() + capacity);
    return follow_outbox();
  }
  if (segment_) {
    segment_->truncate(size_);
    segment_->reserve(capacity);
  } else {
    segment_.emplace(pool_).reserve(capacity);
    segment_->append(span());
  }
  data_ = segment_->data();
  capacity_ = capacity;
}

store::Blob ResultSink::finish() {
  if (!segment_) {
    outbox_.extend(size_);
  } else if (size_ < large_bytes_) {
    outbox_.append(span());
  } else {
    segment_->truncate(size_);
    return segment_->seal();
  }
  return {};
}

}  // namespace kernelcast::worker
