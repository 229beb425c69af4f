// `shapes` for LLVM IR, where it also gives the types that IR lacks: "x: float64[n] n: uint64".
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/shapes.hpp"

namespace kernelcast::compiler {

struct TypedShapes {
  /// By parameter, or under "return". A string is `text`, and bytes are `byte`.
  std::map<std::string, Kind> kinds;
  /// All else that was said. One that was given a type and no brackets has no `axes`.
  std::vector<Shape> shapes;
};

/// Throws a CompileError that says where the text goes wrong.
TypedShapes parse_typed_shapes(std::string_view text);

/// Whether `shapes` can have this character in a name, past its first.
bool is_name_letter(char letter);

}  // namespace kernelcast::compiler
