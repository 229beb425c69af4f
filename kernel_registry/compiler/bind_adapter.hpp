// Fits a kernel to a function pointer: checks the types, and writes the function between the two.
#pragma once

#include <string>

#include "kernel_registry/definition.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Adds to the callee's module a function `name`, as row_function.hpp describes one for `pointer`,
/// and hides the row function behind it. Throws a CompileError that shows both types if they don't
/// fit.
void add_adapter(llvm::Module& module, const std::string& name, const Parameter& pointer,
                 const Definition& callee);

}  // namespace kernelcast::compiler
