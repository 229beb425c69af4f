// Turns an array in any layout and byte order into a Value, by NumPy's "safe" casting rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "wire/value.hpp"

namespace kernelcast {

enum class Family : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  real,
  complex,
  record,
  other,  ///< Converts to nothing, but a record may hold it in a field that isn't wanted.
};

struct ForeignField;

/// What someone else's array is made of: as much of a NumPy dtype as conversion needs.
struct ForeignElement {
  Family family = Family::real;
  std::size_t size_bytes = 8;
  bool swapped = false;              ///< Its byte order is not this machine's.
  std::vector<ForeignField> fields;  ///< A record's. They lie within `size_bytes`.
  std::string name;                  ///< What messages call an element of the family `other`.
};

struct ForeignField {
  std::string name;
  std::size_t offset_bytes = 0;
  ForeignElement element;
  std::vector<std::int64_t> extents;  ///< Of a row-major sub-array; empty for one element.
};

/// Memory that the caller keeps alive. It needs no alignment.
struct ForeignArray {
  const std::byte* data = nullptr;
  ForeignElement element;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> strides_bytes;  ///< One for each axis; they may be zero or negative.
};

/// "float16[3,4]", in the words that `describe` has for an Element.
std::string describe(const ForeignElement& element, std::span<const std::int64_t> extents = {});

/// Whether `convert` would succeed. Where records don't match, `reason` gets the field to blame.
bool converts_safely(const ForeignElement& from, const Element& to, std::string* reason = nullptr);

/// A dense copy with the same extents. A record's fields are matched by name, those that `to` lacks
/// are left out, and its padding is zero. Bytes are made from uint8. Throws an ArgumentError unless
/// `converts_safely`.
Value convert(const ForeignArray& array, const Element& to);

}  // namespace kernelcast
