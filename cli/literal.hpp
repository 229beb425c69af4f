// Parses nested lists and objects, as JSON and as Python write them.
//
// One grammar serves arguments and .npy headers. It leaves numbers as text, so that they can be
// rounded once to the type that is wanted, and so that nan, inf and 1+2j need no quotes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernelcast::cli {

struct Literal {
  enum class Form : std::uint8_t { word, string, list, object };

  Form form = Form::word;
  std::string text;            ///< Of a word, such as a number or True, or of a string.
  std::string key;             ///< Of an object's member.
  std::vector<Literal> items;  ///< Of a list, a tuple or an object. No two members share a key.

  /// Null if there is none.
  [[nodiscard]] const Literal* member(std::string_view name) const;
};

/// Throws an ArgumentError that says what was expected and where, or a LimitError.
Literal parse_literal(std::string_view text);

}  // namespace kernelcast::cli
