// Reads a function's prototype from its declaration.
#pragma once

#include "kernel_registry/compiler/element_reader.hpp"
#include "kernel_registry/compiler/prototype.hpp"

namespace kernelcast::compiler {

/// Throws a CompileError that names a parameter or returned type that is not a value, and says why.
Prototype read_prototype(const clang::FunctionDecl& function, const ElementReader& elements);

}  // namespace kernelcast::compiler
