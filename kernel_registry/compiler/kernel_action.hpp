// Clang's one pass over a kernel: it parses the source, then a wrapper written from what it found.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <clang/Frontend/FrontendAction.h>

#include "kernel_registry/compiler/call_plan.hpp"
#include "kernel_registry/compiler_protocol.hpp"

namespace clang {
class Parser;
}  // namespace clang

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// The name of the wrapper's buffer, by which diagnostics can keep its lines from the user.
constexpr const char* wrapper_file = "<kernelcast wrapper>";

class KernelAction final : public clang::ASTFrontendAction {
 public:
  /// Both outlive this. Throws a CompileError if `shapes` doesn't parse.
  KernelAction(const compiler_protocol::DefineRequest& request, llvm::LLVMContext& context);
  ~KernelAction() override;

  /// The library functions that the source defines for itself, and whose calls Clang would replace
  /// with its own code. If there are any, the run stopped early, and there is nothing to take.
  [[nodiscard]] const std::vector<std::string>& redefined_builtins() const { return redefined_; }
  /// After a run in which Clang found no error. Throws a CompileError if there is no fit entry.
  CallPlan take_plan();
  /// After `take_plan`: unoptimised code that defines the row function.
  std::unique_ptr<llvm::Module> take_module();

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override;
  void ExecuteAction() override;

  /// Makes the wrapper the preprocessor's next input, as if included at the source's end.
  void enter_wrapper(clang::Parser& parser);

  const compiler_protocol::DefineRequest& request_;
  llvm::LLVMContext& context_;
  std::vector<Shape> shapes_;
  std::vector<std::string> redefined_;
  CallPlan plan_;
  std::unique_ptr<llvm::Module> module_;
  /// Kept for later, since Clang's own frames can't be unwound.
  std::exception_ptr error_;
};

}  // namespace kernelcast::compiler
