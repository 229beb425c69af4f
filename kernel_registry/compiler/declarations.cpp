#include "kernel_registry/compiler/declarations.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstrTypes.h>

namespace kernelcast::compiler {
namespace {

/// Each source has struct types of its own.
bool same_shape(const llvm::Type* left, const llvm::Type* right) {
  return left == right || (left->isStructTy() && right->isStructTy() &&
                           std::ranges::equal(left->subtypes(), right->subtypes(), same_shape));
}

bool functions_agree(const llvm::Function& declared, const llvm::FunctionType& defined) {
  const llvm::FunctionType& type = *declared.getFunctionType();
  const bool called = llvm::any_of(declared.users(), [&](const llvm::User* user) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    return call != nullptr && call->getCalledOperand() == &declared;
  });
  // Clang's stand-in for a function with an incomplete type, which can't be called.
  if (!called && type.getNumParams() == 0 && type.getReturnType()->isVoidTy()) return true;
  if (!same_shape(type.getReturnType(), defined.getReturnType())) return false;
  const bool lacks_prototype = type.isVarArg() && type.getNumParams() == 0;
  return lacks_prototype || (type.isVarArg() == defined.isVarArg() &&
                             std::ranges::equal(type.params(), defined.params(), same_shape));
}

bool has_open_length(const llvm::Type* type) {
  return (type->isArrayTy() && type->getArrayNumElements() == 0) ||
         std::ranges::any_of(type->subtypes(), has_open_length);
}

const llvm::Type* element_of(const llvm::Type* type) {
  while (type->isArrayTy()) type = type->getArrayElementType();
  return type;
}

bool variables_agree(llvm::Type* declared, llvm::Type* defined, const llvm::DataLayout& layout) {
  if (!declared->isSized()) return true;
  const llvm::Type* ours = element_of(declared);
  const llvm::Type* theirs = element_of(defined);
  // An array of an incomplete type is one of bytes.
  if (declared->isArrayTy() && ours->isIntegerTy(8) && theirs->isStructTy()) return true;
  // An initialiser may give any array or struct a struct type of another form.
  if (!ours->isStructTy() && !theirs->isStructTy() && ours != theirs) return false;
  return has_open_length(declared) ||
         layout.getTypeAllocSize(declared) == layout.getTypeAllocSize(defined);
}

bool agree(const llvm::GlobalValue& declared, const llvm::GlobalValue& defined) {
  const auto* code = llvm::dyn_cast<llvm::FunctionType>(defined.getValueType());
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&declared)) {
    return code != nullptr && functions_agree(*function, *code);
  }
  return code == nullptr &&
         variables_agree(declared.getValueType(), defined.getValueType(), defined.getDataLayout());
}

}  // namespace

std::vector<std::string> disagreeing_declarations(const std::vector<SourceModule>& sources) {
  std::vector<std::string> warnings;
  for (const SourceModule& user : sources) {
    for (const llvm::GlobalValue& declared : user.module->global_values()) {
      // Clang declares virtual tables and type information with stand-in types.
      if (!declared.isDeclaration() || declared.getName().starts_with("_ZT")) continue;
      for (const SourceModule& owner : sources) {
        const llvm::GlobalValue* defined = owner.module->getNamedValue(declared.getName());
        if (defined == nullptr || defined->isDeclarationForLinker() || defined->hasLocalLinkage() ||
            agree(declared, *defined)) {
          continue;
        }
        warnings.push_back(
            fmt::format("{} is declared in {} with another type than it is defined with in {}, so "
                        "results may be wrong; declare it in a header that both include",
                        llvm::demangle(declared.getName()), user.file, owner.file));
        break;
      }
    }
  }
  return warnings;
}

}  // namespace kernelcast::compiler
