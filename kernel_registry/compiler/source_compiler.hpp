// Sets Clang up for one C or C++ source, runs it in this process and collects its diagnostics.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "kernel_registry/compiler/kernel_action.hpp"
#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

class ObservedFiles;

class SourceCompiler {
 public:
  /// Parses the source up to its end, and throws Clang's errors as a CompileError. `not_builtin`
  /// are ordinary functions to Clang. Relative paths start from this process's current folder.
  SourceCompiler(const compiler_protocol::SourceText& source,
                 const compiler_protocol::DefineRequest& request,
                 const std::set<std::string>& not_builtin, ObservedFiles& observed,
                 llvm::LLVMContext& context);
  ~SourceCompiler();
  SourceCompiler(const SourceCompiler&) = delete;
  SourceCompiler& operator=(const SourceCompiler&) = delete;

  KernelAction& action();
  [[nodiscard]] const clang::ASTContext& syntax_tree() const;

  /// Unoptimised code, for `min_cpu` or this architecture's baseline. Throws Clang's errors.
  std::unique_ptr<llvm::Module> finish();
  [[nodiscard]] std::string warnings() const;

 private:
  struct Run;
  std::unique_ptr<Run> run_;
};

}  // namespace kernelcast::compiler
