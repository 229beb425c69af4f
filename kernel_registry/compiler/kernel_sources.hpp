// Takes all of a kernel's sources, in any of the languages, to one module with a row function.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/IR/Module.h>

#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/signature.hpp"

namespace kernelcast::compiler {

class ObservedFiles;

struct CompiledSources {
  std::string name;  ///< The entry's.
  Signature signature;
  std::unique_ptr<llvm::Module> module;  ///< Unoptimised.
  std::vector<std::string> warnings;
};

/// Relative paths start from this process's current folder. Throws CompileError.
CompiledSources compile_sources(const compiler_protocol::DefineRequest& request,
                                ObservedFiles& observed, llvm::LLVMContext& context);

}  // namespace kernelcast::compiler
