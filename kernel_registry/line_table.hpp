// What the shared object of a kernel with `debug` has beyond abi.hpp, so that a crash can be
// placed.
//
// A table follows the shared object's section headers: a LineTableHeader, its LineSpans, and then
// the texts that those point into, each ended by a NUL.
#pragma once

#include <array>
#include <cstdint>

namespace kernelcast {

struct LineTableHeader {
  static constexpr std::array<char, 8> expected{'k', 'c', 'l', 'i', 'n', 'e', 's', '1'};

  std::array<char, 8> magic{};
  std::uint32_t span_count = 0;
  std::uint32_t text_bytes = 0;
};

/// Code from `start` up to the next span's, counted from the load address. Spans are in order.
struct LineSpan {
  std::uint32_t start = 0;
  /// Of a text such as "norm.c:3". The text is empty if the code is not the user's.
  std::uint32_t text_offset = 0;
};

/// A variable of this type, null at first. If it is set, the kernel calls it wherever a thread may
/// enter its code.
using ThreadHook = void (*)();
constexpr const char* thread_hook_symbol = "kernelcast_thread_hook";

}  // namespace kernelcast
