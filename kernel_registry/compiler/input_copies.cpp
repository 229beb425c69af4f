#include "kernel_registry/compiler/input_copies.hpp"

#include <vector>

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

using Pointers = llvm::SetVector<const llvm::Value*>;

bool is_release(const llvm::User* user) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
  return call != nullptr && call->getCalledOperand()->getName() == release_symbol;
}

/// Whether this use of a pointer is harmless, given that those it adds to `derived` are.
bool only_reads(const llvm::Use& use, Pointers& derived) {
  const llvm::User* user = use.getUser();
  if (llvm::isa<llvm::LoadInst, llvm::ICmpInst>(user) || is_release(user)) return true;
  if (llvm::isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user)) {
    derived.insert(user);
    return true;
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(user);
  if (call == nullptr || !call->isArgOperand(&use)) return false;
  const unsigned position = call->getArgOperandNo(&use);
  const llvm::Function* callee = call->getCalledFunction();
  if (callee != nullptr && !callee->isDeclaration() && position < callee->arg_size()) {
    derived.insert(callee->getArg(position));
    return true;
  }
  return call->onlyReadsMemory(position) && call->doesNotCapture(position);
}

bool is_never_written(const llvm::Value& pointer) {
  Pointers derived;
  derived.insert(&pointer);
  for (std::size_t next = 0; next < derived.size(); ++next) {
    for (const llvm::Use& use : derived[next]->uses()) {
      if (!only_reads(use, derived)) return false;
    }
  }
  return true;
}

}  // namespace

void drop_unwritten_copies(llvm::Module& module) {
  llvm::Function* copier = module.getFunction(copy_symbol);
  if (copier == nullptr) return;
  for (llvm::User* caller : llvm::make_early_inc_range(copier->users())) {
    auto* copy = llvm::dyn_cast<llvm::CallInst>(caller);
    if (copy == nullptr || !is_never_written(*copy)) continue;
    const std::vector<llvm::User*> users(copy->user_begin(), copy->user_end());
    for (llvm::User* user : users) {
      if (is_release(user)) llvm::cast<llvm::Instruction>(user)->eraseFromParent();
    }
    copy->replaceAllUsesWith(copy->getArgOperand(0));
    copy->eraseFromParent();
  }
}

}  // namespace kernelcast::compiler
