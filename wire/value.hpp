// Single values, and their packed form: how a task's arguments and its results travel.
//
// Both sides know the types from the kernel's signature, so no type is sent. A packed value is its
// extents (int64 each, aligned to 8), then its elements (aligned for the element, or to 64 when
// large), then a NUL if it is a string. Alignment counts from the start of the packed sequence.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/bytes.hpp"
#include "wire/type.hpp"

namespace kernelcast {

/// A value whose Type is known from elsewhere: dense, row-major, in this machine's byte order.
struct ValueView {
  const std::byte* data = nullptr;
  const std::int64_t* extents = nullptr;  ///< As many as the type's rank.
};

/// A value that owns its type and its elements. A string's data holds no final NUL.
struct Value {
  Element element;
  std::vector<std::int64_t> extents;
  Bytes data;

  static Value copy_of(const Type& type, ValueView view);

  [[nodiscard]] Type type() const { return {element, static_cast<std::uint32_t>(extents.size())}; }
  [[nodiscard]] ValueView view() const { return {data.data(), extents.data()}; }
};

/// The bytes that the elements take. Throws LimitError if an extent is negative or the size is
/// beyond any memory.
std::size_t size_bytes_of(const Type& type, const std::int64_t* extents);

/// What `size_bytes` of this type's elements are aligned to when packed.
inline std::size_t packed_alignment(const Type& type, std::size_t size_bytes) {
  constexpr std::size_t large_bytes = std::size_t{16} << 10;
  return size_bytes >= large_bytes ? ByteSink::alignment : type.element.alignment;
}

/// Appends one value to the packed sequence that began at `origin` in `sink`, leaving its elements
/// for the caller to fill. Returns their offset in `sink`, which stays right when `sink` moves.
std::size_t reserve_value(ByteSink& sink, std::size_t origin, const Type& type,
                          const std::int64_t* extents);

void pack_value(ByteSink& sink, std::size_t origin, const Type& type, ValueView value);

/// The next value of a packed sequence, whose start is aligned to `ByteSink::alignment`. It points
/// into the reader's bytes, and a string is followed by a NUL. Throws FormatError.
ValueView unpack_value(ByteReader& reader, const Type& type);

}  // namespace kernelcast
