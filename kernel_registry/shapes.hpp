// The `shapes` option as text, such as "x[n] out y[n-1]", parsed with no knowledge of the function.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/signature.hpp"

namespace kernelcast {

/// A Term whose variable is still a name.
struct NamedTerm {
  Term::Op op = Term::Op::number;
  std::int64_t number = 0;
  std::string name{};

  bool operator==(const NamedTerm&) const = default;
};

/// An Extent whose variables are still names, in postfix order.
using Formula = std::vector<NamedTerm>;

/// What `shapes` says of one parameter.
struct Shape {
  std::string name;
  std::optional<Role> direction;
  /// Empty if there are no brackets. "o[]" has no axes: it is one value.
  std::optional<std::vector<Formula>> axes;
  /// What follows the colon, a parameter's name or "return"; otherwise empty.
  std::string trim;
};

/// Throws a CompileError that says where the text goes wrong, or a LimitError.
std::vector<Shape> parse_shapes(std::string_view text);

}  // namespace kernelcast
