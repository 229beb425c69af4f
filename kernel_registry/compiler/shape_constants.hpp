// Gives the names in `shapes` that the source defines as constants their values.
#pragma once

#include <vector>

#include "kernel_registry/compiler/prototype.hpp"

namespace clang {
class FunctionDecl;
class Parser;
}  // namespace clang

namespace kernelcast::compiler {

/// Replaces each name in an extent that is not a parameter, but is a macro, an enumerator or a
/// variable that `entry` can see. Throws a CompileError for one that is not a constant integer.
/// The parser must be at the source's end, and is left there.
void resolve_constants(std::vector<Shape>& shapes, const Prototype& prototype,
                       clang::FunctionDecl& entry, clang::Parser& parser);

}  // namespace kernelcast::compiler
