// Collects the errors that LLVM reports to a context, on which it would otherwise end the process.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/LLVMContext.h>

namespace kernelcast::compiler {

/// Stands in for the context's handler while it lives. Warnings and remarks are dropped.
class CollectedErrors {
 public:
  explicit CollectedErrors(llvm::LLVMContext& context);
  CollectedErrors(const CollectedErrors&) = delete;
  CollectedErrors& operator=(const CollectedErrors&) = delete;
  ~CollectedErrors();

  [[nodiscard]] bool empty() const { return errors_.empty(); }
  /// Each starts a line of its own.
  [[nodiscard]] std::string text() const;

 private:
  llvm::LLVMContext& context_;
  std::unique_ptr<llvm::DiagnosticHandler> earlier_;
  std::vector<std::string> errors_;
};

}  // namespace kernelcast::compiler
