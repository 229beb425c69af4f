// What the bare relay carries.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace kernelcast::bench {

/// About the size of a small task or its result. The relay's runner fills in `sum`.
struct RelayCall {
  std::int64_t left = 0;
  std::int64_t right = 0;
  std::int64_t sum = 0;
  std::array<std::int64_t, 3> unused{};
};
static_assert(sizeof(RelayCall) == 48);

constexpr std::size_t most_relay_calls = 256;

/// An array of `long` travels as messages of this size, and then an empty one.
constexpr std::size_t relay_chunk_bytes = 1 << 20;

}  // namespace kernelcast::bench
