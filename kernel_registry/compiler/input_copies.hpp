// Spares the copy of an `in` pointer's data where the kernel merely lacks a `const`.
#pragma once

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Removes each copy that is certain never to be written. Needs local variables in registers.
void drop_unwritten_copies(llvm::Module& module);

}  // namespace kernelcast::compiler
