#include "support/large_blocks.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kernelcast {
namespace {

constexpr std::size_t most_block_bytes = std::size_t{256} << 20;

/// The process that keeps them, or 0. A forked child has no thread that would release them.
std::atomic<pid_t> keeper = 0;
/// The latest first. No lock guards them, since another thread may hold that at a fork.
std::array<std::atomic<void*>, 4> spares{};

bool keeping() { return keeper == ::getpid(); }

}  // namespace

void advise_huge_pages(void* data, std::size_t size_bytes) {
  const auto page_bytes = static_cast<std::size_t>(::getpagesize());
  const std::size_t before = reinterpret_cast<std::uintptr_t>(data) % page_bytes;
  ::madvise(static_cast<std::byte*>(data) - before, before + size_bytes, MADV_HUGEPAGE);
}

void keep_spare_blocks() { keeper = ::getpid(); }

void release_spare_blocks() {
  keeper = 0;
  for (auto& spare : spares) std::free(spare.exchange(nullptr));
}

void* take_spare_block(std::size_t size_bytes) {
  for (auto& spare : spares) {
    void* const block = spare.exchange(nullptr);
    if (block == nullptr) continue;
    const std::size_t block_bytes = ::malloc_usable_size(block);
    if (block_bytes >= size_bytes && block_bytes / 2 <= size_bytes) return block;
    std::free(spare.exchange(block));
    if (!keeping()) release_spare_blocks();
  }
  return nullptr;
}

void free_large_block(void* block) {
  if (::malloc_usable_size(block) > most_block_bytes) return std::free(block);
  for (auto& spare : spares) {
    if (block != nullptr) block = spare.exchange(block);
  }
  std::free(block);
  // They may have been released meanwhile.
  if (!keeping()) release_spare_blocks();
}

}  // namespace kernelcast
