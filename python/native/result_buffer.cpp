#include "result_buffer.hpp"

#include <algorithm>
#include <atomic>

#include "results.hpp"
#include "support/huge_pages.hpp"

namespace kernelcast::python {
namespace {

constexpr std::size_t max_spare_bytes = std::size_t{64} << 20;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

std::atomic<Buffer*> spare_block = nullptr;

void keep_as_spare(Buffer* block) {
  delete (block->size() <= max_spare_bytes ? spare_block.exchange(block) : block);
}

/// Null unless it is large enough, and not so large that a result would hold much more than it
/// uses.
std::unique_ptr<Buffer> take_spare(std::size_t size_bytes) {
  if (size_bytes < large_result_bytes) return nullptr;
  std::unique_ptr<Buffer> block(spare_block.exchange(nullptr));
  const bool fits = block && block->size() >= size_bytes && block->size() / 2 <= size_bytes;
  return fits ? std::move(block) : nullptr;
}

}  // namespace

std::shared_ptr<void> ResultBuffer::share() {
  return std::shared_ptr<Buffer>(new Buffer(std::move(block_)), keep_as_spare);
}

void ResultBuffer::grow(std::size_t capacity) {
  capacity = std::max({capacity, 2 * capacity_, alignment});
  if (const auto spare = take_spare(capacity)) {
    std::copy_n(data_, size_, spare->data());
    block_.swap(*spare);
  } else {
    block_.truncate(size_);
    block_.extend(capacity - size_);
    // A Buffer asks only from `large_block_bytes` on, but a smaller one may span a huge page too.
    if (capacity >= huge_page_bytes) advise_huge_pages(block_.data(), block_.size());
  }
  data_ = block_.data();
  capacity_ = block_.size();
}

}  // namespace kernelcast::python
