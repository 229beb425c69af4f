// Sets Clang up for a kernel's source, runs it in this process and collects its diagnostics.
#pragma once

#include <memory>
#include <string>

#include <llvm/IR/Module.h>

#include "kernel_registry/compiler/call_plan.hpp"
#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

struct CompiledSource {
  CallPlan plan;
  std::unique_ptr<llvm::Module> module;  ///< Unoptimised, for this architecture's baseline.
  std::string warnings;
};

/// Relative paths start from this process's current folder. Throws CompileError.
CompiledSource compile_source(const compiler_protocol::DefineRequest& request,
                              llvm::LLVMContext& context);

}  // namespace kernelcast::compiler
