// What code is made for: this host's architecture in a definition, and one CPU in a build.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace kernelcast::compiler {

/// Once, before anything else here.
void initialise_host_target();

/// The same whichever vendor built LLVM.
std::string host_triple();

/// Leaves on each function only the features that its source asked for, beyond the row function's.
void make_portable(llvm::Module& module);

/// `cpu` is as for `CompilerClient::build`. Throws a CompileError if LLVM doesn't know it.
std::unique_ptr<llvm::TargetMachine> machine_for(const std::string& cpu);

/// Aims a portable module's functions at the machine's CPU, keeping the features they have.
void specialise(llvm::Module& module, const llvm::TargetMachine& machine);

}  // namespace kernelcast::compiler
