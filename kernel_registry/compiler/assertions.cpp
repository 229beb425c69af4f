#include "kernel_registry/compiler/assertions.hpp"

#include <optional>

#include <fmt/core.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Path.h>

#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

/// Of a call to `__assert_fail(expression, file, line, function)` with constant arguments.
std::optional<std::string> text_of(const llvm::CallInst& call) {
  llvm::StringRef expression;
  llvm::StringRef file;
  if (call.arg_size() != 4 || !llvm::getConstantStringInfo(call.getArgOperand(0), expression) ||
      !llvm::getConstantStringInfo(call.getArgOperand(1), file)) {
    return std::nullopt;
  }
  const auto* line = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(2));
  if (line == nullptr) return std::nullopt;
  return fmt::format("{}:{}: assert({})", llvm::sys::path::filename(file).str(),
                     line->getZExtValue(), expression.str());
}

llvm::Constant* label(llvm::Module& module, std::size_t number) {
  return llvm::ConstantInt::get(llvm::Type::getInt32Ty(module.getContext()), number);
}

}  // namespace

std::vector<std::string> extract_assertions(llvm::Module& module) {
  std::vector<std::string> texts;
  llvm::Function* original = module.getFunction("__assert_fail");
  if (original == nullptr || !original->isDeclaration()) return texts;
  auto& context = module.getContext();
  const auto attributes = llvm::AttributeList::get(
      context, llvm::AttributeList::FunctionIndex,
      {llvm::Attribute::Cold, llvm::Attribute::NoReturn, llvm::Attribute::NoUnwind});
  const auto numbered =
      module.getOrInsertFunction(assertion_symbol, attributes, llvm::Type::getVoidTy(context),
                                 llvm::Type::getInt32Ty(context));
  for (llvm::User* user : llvm::make_early_inc_range(original->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr || call->getCalledFunction() != original) continue;
    auto text = text_of(*call);
    if (!text) continue;
    llvm::CallInst::Create(numbered, {label(module, texts.size())}, "", call->getIterator());
    texts.push_back(std::move(*text));
    call->eraseFromParent();
  }
  return texts;
}

std::vector<std::string> renumber_assertions(llvm::Module& module,
                                             const std::vector<std::string>& texts,
                                             std::size_t first) {
  std::vector<std::string> kept;
  const llvm::Function* numbered = module.getFunction(assertion_symbol);
  if (numbered == nullptr) return kept;
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr || call->getCalledFunction() != numbered) continue;
      const auto* before = llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(0));
      const bool known = before != nullptr && before->getZExtValue() < texts.size();
      call->setArgOperand(0, label(module, first + kept.size()));
      kept.push_back(known ? texts[before->getZExtValue()] : "assert(...)");
    }
  }
  return kept;
}

}  // namespace kernelcast::compiler
