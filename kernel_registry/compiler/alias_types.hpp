// Renames the types of type-based alias analysis, whose names come from the source.
#pragma once

#include <string>

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// The module's list of the types that `errno` may have.
constexpr const char* errno_types = "llvm.errno.tbaa";

/// Gives the types numbers for names, so that no struct's name reaches the ID.
void number_alias_types(llvm::Module& module);

/// Two canonical modules use the same numbers for unrelated types, so alias analysis would go wrong
/// if they were just linked. This sets a module's types apart from those under any other `prefix`.
void separate_alias_types(llvm::Module& module, const std::string& prefix);

}  // namespace kernelcast::compiler
