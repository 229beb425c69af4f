// Lets loops call the C library's vector maths functions.
#pragma once

#include "kernel_registry/compiler/runtime_libraries.hpp"

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace kernelcast::compiler {

/// Tells the vectoriser, at each call whose flags allow an approximation, of the vector functions
/// that `library` really has and the machine's CPU can run.
void offer_vector_maths(llvm::Module& module, const llvm::TargetMachine& machine,
                        const LibrarySymbols& library);

}  // namespace kernelcast::compiler
