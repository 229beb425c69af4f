// Reads a function's prototype from its declaration.
#pragma once

#include <optional>
#include <string>

#include "kernel_registry/compiler/element_reader.hpp"
#include "kernel_registry/compiler/prototype.hpp"

namespace kernelcast::compiler {

/// `state` is the parameter that a setup function fills, which may have any type. Throws a
/// CompileError that names a parameter or returned type that is not a value, and says why.
Prototype read_prototype(const clang::FunctionDecl& function, const ElementReader& elements,
                         std::optional<unsigned> state);

/// Likewise, but leaves out what the function returns.
Prototype read_setup_prototype(const clang::FunctionDecl& function, const ElementReader& elements);

}  // namespace kernelcast::compiler
