#include "support/bulk_copy.hpp"

#include <algorithm>
#include <system_error>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "support/signals.hpp"

namespace kernelcast {

void copy_bulk(std::byte* to, ByteSpan from) {
  from.size() >= bulk_bytes ? copy_past_caches(to, from) : void(std::ranges::copy(from, to));
}

void copy_on_two_cores(std::byte* to, ByteSpan from) {
  if (from.size() < bulk_bytes) return copy_bulk(to, from);
  const std::size_t half = from.size() / 2;
  std::thread other;
  try {
    other = thread_without_signals([=] { copy_past_caches(to + half, from.subspan(half)); });
  } catch (const std::system_error&) {
    return copy_past_caches(to, from);
  }
  copy_past_caches(to, from.first(half));
  other.join();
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
