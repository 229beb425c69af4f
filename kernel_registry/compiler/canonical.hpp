// Reduces a module to what its behaviour depends on, so that equal kernels give equal bytes.
#pragma once

#include <string>
#include <vector>

#include "kernel_registry/compiler/runtime_libraries.hpp"
#include "support/bytes.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Keeps what the row function and constructors reach, in an order and under numbers that follow
/// from the code alone. Returns the texts of the assertions, which the code now has by number.
std::vector<std::string> canonicalise(llvm::Module& module, const RuntimeLibraries& libraries,
                                      bool keep_debug = false);

/// Bitcode that holds no trace of how the module came to be. Throws a CompileError if the module is
/// not valid.
Bytes canonical_bitcode(const llvm::Module& module);

}  // namespace kernelcast::compiler
