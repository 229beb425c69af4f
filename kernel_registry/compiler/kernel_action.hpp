// Clang's one pass over a source. It pauses at the end, so that wrappers can be written from what
// all the sources hold, and then parses those too.
#pragma once

#include <memory>
#include <set>
#include <string>

#include <clang/Frontend/FrontendAction.h>

#include "kernel_registry/compiler/wrapper.hpp"

namespace clang {
class FunctionDecl;
class Parser;
}  // namespace clang

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// The name of the wrapper's buffer, by which diagnostics can keep its lines from the user.
constexpr const char* wrapper_file = "<kernelcast wrapper>";

/// All of its own functions are for use between `Execute` and `EndSourceFile`.
class KernelAction final : public clang::ASTFrontendAction {
 public:
  explicit KernelAction(llvm::LLVMContext& context);
  ~KernelAction() override;

  /// It is at the source's end.
  clang::Parser& parser();
  /// Adds the library functions that the source defines for itself, and whose calls Clang would
  /// replace with its own code.
  void find_redefined_builtins(std::set<std::string>& names) const;
  void add_wrapper(clang::FunctionDecl& function, const CallPlan& plan, Purpose purpose);
  /// Unoptimised code for the source and its wrappers, unless Clang finds an error.
  std::unique_ptr<llvm::Module> finish();

  void EndSourceFile() override;

 private:
  struct Parse;

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override;
  void ExecuteAction() override;
  void parse_to_end();

  llvm::LLVMContext& context_;
  std::unique_ptr<Parse> parse_;
  std::string wrappers_;
};

}  // namespace kernelcast::compiler
