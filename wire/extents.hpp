// What packed values and packed columns share: their extents, and the sizes that follow from them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "support/bytes.hpp"
#include "wire/type.hpp"

namespace kernelcast {

/// More than any machine holds, and small enough that sums of such sizes don't overflow.
constexpr std::size_t impossible_bytes = std::size_t{1} << 48;

/// The bytes of an array; empty if an extent is negative or they reach `impossible_bytes`.
inline std::optional<std::size_t> checked_size_bytes(const Type& type,
                                                     const std::int64_t* extents) {
  std::size_t size = type.element.size_bytes;
  for (std::uint32_t axis = 0; axis < type.rank; ++axis) {
    if (extents[axis] < 0 || __builtin_mul_overflow(size, extents[axis], &size)) return {};
  }
  return size < impossible_bytes ? std::optional(size) : std::nullopt;
}

inline void pack_extents(ByteSink& sink, std::size_t origin,
                         std::span<const std::int64_t> extents) {
  if (extents.empty()) return;
  sink.pad(alignof(std::int64_t), origin);
  sink.append(std::as_bytes(extents));
}

inline const std::int64_t* unpack_extents(ByteReader& reader, std::size_t count) {
  if (count == 0) return nullptr;
  reader.skip_padding(alignof(std::int64_t));
  return reinterpret_cast<const std::int64_t*>(reader.take(count * sizeof(std::int64_t)).data());
}

}  // namespace kernelcast
