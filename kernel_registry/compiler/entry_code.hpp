// The code that a build adds to a definition: abi.hpp's symbols, and what a row function may call.
#pragma once

#include <string_view>

#include "kernel_registry/signature.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Whether `add_entry_code` defines this symbol for a module that uses it.
bool is_supplied_by_back_end(std::string_view symbol);

/// Wraps the module's row function in a loop over rows, and leaves only abi.hpp's symbols visible.
/// Throws a CompileError if the row function doesn't fit the signature.
void add_entry_code(llvm::Module& module, const Signature& signature);

}  // namespace kernelcast::compiler
