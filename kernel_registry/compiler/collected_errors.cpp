#include "kernel_registry/compiler/collected_errors.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/Support/raw_ostream.h>

namespace kernelcast::compiler {
namespace {

void collect(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(static_cast<std::vector<std::string>*>(errors)->emplace_back());
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

}  // namespace

CollectedErrors::CollectedErrors(llvm::LLVMContext& context)
    : context_(context), earlier_(context.getDiagnosticHandler()) {
  context.setDiagnosticHandler(std::make_unique<llvm::DiagnosticHandler>());
  context.setDiagnosticHandlerCallBack(collect, &errors_);
}

CollectedErrors::~CollectedErrors() { context_.setDiagnosticHandler(std::move(earlier_)); }

std::string CollectedErrors::text() const { return llvm::join(errors_, "\n"); }

}  // namespace kernelcast::compiler
