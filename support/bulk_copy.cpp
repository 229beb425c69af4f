#include "support/bulk_copy.hpp"

#include <algorithm>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace kernelcast {

void copy_bulk(std::byte* to, ByteSpan from) {
  // The C library does the same only beyond the size of a cache that the whole socket may share.
  constexpr std::size_t least_bytes = 32 << 20;
  from.size() >= least_bytes ? copy_past_caches(to, from) : void(std::ranges::copy(from, to));
}

void copy_past_caches(std::byte* to, ByteSpan from) {
#ifdef __SSE2__
  constexpr std::size_t line_bytes = 64;
  if (from.size() >= line_bytes) {
    const auto address = reinterpret_cast<std::uintptr_t>(to);
    const std::size_t head = round_up(address, line_bytes) - address;
    const std::size_t end = head + ((from.size() - head) & ~(line_bytes - 1));
    std::copy_n(from.data(), head, to);
    for (std::size_t line = head; line < end; line += line_bytes) {
      const auto* source = reinterpret_cast<const __m128i*>(from.data() + line);
      auto* target = reinterpret_cast<__m128i*>(to + line);
      for (std::size_t part = 0; part < line_bytes / sizeof(__m128i); ++part) {
        _mm_stream_si128(target + part, _mm_loadu_si128(source + part));
      }
    }
    _mm_sfence();
    to += end;
    from = from.subspan(end);
  }
#endif
  std::ranges::copy(from, to);
}

}  // namespace kernelcast
