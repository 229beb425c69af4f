// Numbers to and from text, exactly: no value passes through a type other than its own.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "wire/type.hpp"

namespace kernelcast::cli {

/// Stores the bool, integer, float or complex number that `text` spells. A float is rounded once,
/// and an integer may be written as a float that is exactly whole. Throws an ArgumentError that
/// quotes the text.
void read_number(std::string_view text, Kind kind, std::byte* out);

/// Whether `text` spells a real or complex number, of whatever size.
bool is_number(std::string_view text);

/// Appends the shortest text that `read_number` turns back into the same number.
void append_number(std::string& out, Kind kind, const std::byte* number);

/// The kind of each half of a complex number.
constexpr Kind half_of(Kind complex) {
  return complex == Kind::complex64 ? Kind::float32 : Kind::float64;
}

}  // namespace kernelcast::cli
