// Runs LLVM's passes over a module.
#pragma once

#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace kernelcast::compiler {

/// `pipeline` is written as for `opt -passes`, and tuned as `clang -O3` tunes it. With no
/// `machine`, the result depends on no CPU.
void run_passes(llvm::Module& module, std::string_view pipeline,
                llvm::TargetMachine* machine = nullptr);

}  // namespace kernelcast::compiler
