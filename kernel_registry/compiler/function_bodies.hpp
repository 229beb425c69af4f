// Removes what the order of a source's declarations leaves inside the bodies of its functions.
#pragma once

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// Clang knows that a call can't throw only if it happened to emit the callee first. This finds
/// every such call, and drops its path for unwinding.
void settle_unwinding(llvm::Module& module);

/// Puts local variables and phi nodes in the order of their first use.
void order_locals(llvm::Function& function);

}  // namespace kernelcast::compiler
