// Refuses code that would compile, but wouldn't do as a kernel what it does in a program.
#pragma once

namespace llvm {
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// Assembly is assembled on each worker, so a file that it read would be no part of the ID.
void refuse_files_in_assembly(const llvm::Module& module);

/// The C++ library keeps its own `operator new`, and frees what the kernel allocates. The module
/// must still have its names.
void refuse_replaced_allocator(const llvm::Module& module);

}  // namespace kernelcast::compiler
