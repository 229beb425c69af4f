// Reads a function in LLVM IR as a prototype, with the types that `shapes` adds.
#pragma once

#include <string>

#include "kernel_registry/compiler/ir_shapes.hpp"
#include "kernel_registry/compiler/prototype.hpp"

namespace llvm {
class Function;
}

namespace kernelcast::compiler {

/// Each parameter is an object or a pointer. Throws a CompileError that starts with `name`.
Prototype read_ir_prototype(const llvm::Function& function, const std::string& name,
                            const TypedShapes& typed);

}  // namespace kernelcast::compiler
