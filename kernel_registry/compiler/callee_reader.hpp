// Reads what a function-pointer parameter points to.
#pragma once

#include "kernel_registry/compiler/element_reader.hpp"
#include "kernel_registry/compiler/prototype.hpp"

namespace kernelcast::compiler {

/// The function that `type` is, points or refers to, or holds as a std::function; otherwise null.
const clang::FunctionType* function_within(clang::QualType type);

/// Throws UnsupportedType.
Declared::Function read_callee(const clang::FunctionType& function, const ElementReader& elements);

}  // namespace kernelcast::compiler
