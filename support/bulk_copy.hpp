// Copies more bytes than the CPU's caches hold.
#pragma once

#include "support/bytes.hpp"

namespace kernelcast {

/// Like `memcpy`, and up to twice as fast for tens of megabytes, which it writes past the caches.
void copy_bulk(std::byte* to, ByteSpan from);

/// Likewise at any size, for a part of so much.
void copy_past_caches(std::byte* to, ByteSpan from);

}  // namespace kernelcast
