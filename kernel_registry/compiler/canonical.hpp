// Reduces a module to what its behaviour depends on, so that equal kernels give equal bytes.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/compiler/runtime_libraries.hpp"
#include "support/bytes.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// The lists through which code is live without being called.
inline constexpr std::array root_lists{"llvm.global_ctors", "llvm.global_dtors", "llvm.used",
                                       "llvm.compiler.used"};

/// Whether a module's flag of this name only describes its debug data.
inline bool is_debug_flag(std::string_view name) {
  return name == "Debug Info Version" || name == "Dwarf Version";
}

/// Keeps what the row and setup functions and constructors reach, in an order and under numbers
/// that follow from the code alone. Returns the texts of the assertions, which the code now has by
/// number.
std::vector<std::string> canonicalise(llvm::Module& module, const RuntimeLibraries& libraries,
                                      bool keep_debug);

/// For a canonical module that has since been added to: restores its order and its numbers, and
/// changes no code. Takes and returns the texts of the assertions.
std::vector<std::string> restore_canonical_order(llvm::Module& module,
                                                 const std::vector<std::string>& texts);

/// Bitcode that holds no trace of how the module came to be. Throws a CompileError if the module is
/// not valid.
Bytes canonical_bitcode(const llvm::Module& module);

}  // namespace kernelcast::compiler
