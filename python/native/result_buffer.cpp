#include "result_buffer.hpp"

#include <algorithm>
#include <atomic>

#include <sys/mman.h>

#include "results.hpp"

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

void ask_for_huge_pages(Buffer& block) {
  const auto start = reinterpret_cast<std::uintptr_t>(block.data());
  const std::size_t skipped = round_up(start, huge_page_bytes) - start;
  if (block.size() < skipped + huge_page_bytes) return;
  const std::size_t whole_pages = (block.size() - skipped) / huge_page_bytes;
  ::madvise(block.data() + skipped, whole_pages * huge_page_bytes, MADV_HUGEPAGE);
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
    ask_for_huge_pages(block_);
  }
  data_ = block_.data();
  capacity_ = block_.size();
}

}  // namespace kernelcast::python
