// Copies more bytes than the CPU's caches hold.
#pragma once

#include "support/bytes.hpp"

namespace kernelcast {

/// The C library writes past the caches only beyond the size of one that a whole socket may share.
constexpr std::size_t bulk_bytes = std::size_t{32} << 20;

/// Like `memcpy`, and up to twice as fast for tens of megabytes, which it writes past the caches.
void copy_bulk(std::byte* to, ByteSpan from);

/// Writes past the caches at any size, for one part of a long copy.
void copy_past_caches(std::byte* to, ByteSpan from);

/// Like `copy_bulk`, but a second thread takes half of tens of megabytes, since one core can't keep
/// the memory busy. Not for a runner, whose other cores are other slots.
void copy_on_two_cores(std::byte* to, ByteSpan from);

}  // namespace kernelcast
