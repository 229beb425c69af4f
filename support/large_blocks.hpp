// Large blocks on the heap. New pages cost more than filling them does, so these ask for huge ones,
// and those that Buffers have freed may be kept for later Buffers.
#pragma once

#include <cstddef>

namespace kernelcast {

/// Smaller blocks are left to the C library.
constexpr std::size_t large_block_bytes = std::size_t{4} << 20;

/// For every page that these bytes touch.
void advise_huge_pages(void* data, std::size_t size_bytes);

// Any thread may call these, in a forked child too.

/// From now on the process keeps a few. The caller sees to it that `release_spare_blocks` follows.
void keep_spare_blocks();
/// Frees them, and keeps no more.
void release_spare_blocks();

/// One from `malloc` of at least this size and at most twice it, or null.
void* take_spare_block(std::size_t size_bytes);
/// Like `free`.
void free_large_block(void* block);

}  // namespace kernelcast
