// What the fuzz targets share. Each is a list of parsers, of which an input's first byte picks one.
#pragma once

#include <cstdint>
#include <exception>
#include <source_location>
#include <string_view>
#include <vector>

#include "support/bytes.hpp"
#include "wire/value.hpp"

namespace kernelcast::fuzz {

using Seeds = std::vector<Bytes>;

struct Parser {
  std::string_view name;
  /// Checks what it can of an input that parses. The input is aligned for any value.
  void (*parse)(ByteSpan input);
  /// Whether `parse` may throw this. Anything else is a finding.
  bool (*may_throw)(const std::exception& error);
  /// Inputs that `parse` must accept.
  Seeds (*seeds)();
};

/// Each target defines this.
std::vector<Parser> parsers();

template <class... Errors>
bool only([[maybe_unused]] const std::exception& error) {
  return (... || (dynamic_cast<const Errors*>(&error) != nullptr));
}

[[noreturn]] void report(std::string_view finding,
                         std::source_location place = std::source_location::current());

inline void require(bool holds, std::source_location place = std::source_location::current()) {
  if (!holds) report("a check failed", place);
}

/// For reading back what was just written, which no parser may refuse.
template <class Work>
auto surely(Work work, std::source_location place = std::source_location::current()) {
  try {
    return work();
  } catch (const std::exception& error) {
    report(error.what(), place);
  }
}

inline bool same(ByteSpan left, ByteSpan right) { return text_of(left) == text_of(right); }

inline bool lies_within(ByteSpan part, ByteSpan whole) {
  return part.empty() || (part.data() >= whole.data() &&
                          std::to_address(part.end()) <= std::to_address(whole.end()));
}

Seeds texts(std::initializer_list<std::string_view> each);
/// `content` after one byte, which picks a type.
Bytes after(std::size_t choice, ByteSpan content);

/// One of each sort: numbers, arrays, strings, structs and lists.
const std::vector<Type>& types();
/// Takes the first byte off `input`. Throws FormatError if there is none.
const Type& take_type(ByteSpan& input);
/// A small value, whose numbers are all zero.
Value sample_of(const Type& type);
/// Its packed form, which reads every byte of it.
Buffer packed(const Type& type, ValueView value);

}  // namespace kernelcast::fuzz
