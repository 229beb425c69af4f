// Makes, checks and marks the small functions that join a kernel's code to the row convention.
#pragma once

#include <cstddef>
#include <string_view>

#include <llvm/IR/Function.h>

#include "kernel_registry/signature.hpp"

namespace kernelcast::compiler {

/// An exported function with an empty first block, whose parameters are all pointers.
llvm::Function* add_function(llvm::Module& module, std::string_view name, llvm::Type* returned,
                             std::size_t pointers);

/// One with the row function's type, for a signature with so many slots.
llvm::Function* add_row_function(llvm::Module& module, std::string_view name, std::size_t slots);

/// Whether `function`, which may be null, is defined and has a row function's count of parameters.
bool fits_signature(const llvm::Function* function, const Signature& signature);

/// Gives it what Clang gives its own functions: tables for an error to unwind by, and attributes
/// that a caller would lose by inlining a function without them.
void mark_as_clang_does(llvm::Function& function);

/// An attribute that Clang puts on the row function under `fast_math`. Binding goes by it.
constexpr const char* fast_math_mark = "no-signed-zeros-fp-math";

inline llvm::Argument* data_of(llvm::Function& row, std::size_t slot) {
  return row.getArg(1 + (2 * slot));
}

inline llvm::Argument* extents_of(llvm::Function& row, std::size_t slot) {
  return row.getArg(2 + (2 * slot));
}

/// Makes it internal and nameless, so that it can clash with nothing.
void hide(llvm::GlobalValue& value);

}  // namespace kernelcast::compiler
