#include "kernel_registry/compiler/ir_functions.hpp"

#include <vector>

#include <llvm/IR/Module.h>

namespace kernelcast::compiler {

llvm::Function* add_function(llvm::Module& module, std::string_view name, llvm::Type* returned,
                             std::size_t pointers) {
  auto& context = module.getContext();
  const std::vector<llvm::Type*> parameters(pointers, llvm::PointerType::getUnqual(context));
  auto* function = llvm::Function::Create(llvm::FunctionType::get(returned, parameters, false),
                                          llvm::GlobalValue::ExternalLinkage, name, module);
  mark_as_clang_does(*function);
  llvm::BasicBlock::Create(context, "", function);
  return function;
}

llvm::Function* add_row_function(llvm::Module& module, std::string_view name, std::size_t slots) {
  return add_function(module, name, llvm::Type::getInt32Ty(module.getContext()), 1 + (2 * slots));
}

bool fits_signature(const llvm::Function* function, const Signature& signature) {
  const std::size_t slots = signature.parameters.size() + signature.returned.size();
  return function != nullptr && !function->isDeclaration() &&
         function->arg_size() == 1 + (2 * slots);
}

void mark_as_clang_does(llvm::Function& function) {
  function.setUWTableKind(llvm::UWTableKind::Default);
  // Without it, a CPU's preferred vector width is ignored.
  function.addFnAttr("min-legal-vector-width", "0");
  function.addFnAttr("no-trapping-math", "true");
}

void hide(llvm::GlobalValue& value) {
  value.setLinkage(llvm::GlobalValue::InternalLinkage);
  value.setName("");
}

}  // namespace kernelcast::compiler
