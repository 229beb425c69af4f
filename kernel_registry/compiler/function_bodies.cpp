#include "kernel_registry/compiler/function_bodies.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace kernelcast::compiler {
namespace {

/// Returns whether the function has now been found not to throw.
bool prune_unwinding(llvm::Function& function) {
  llvm::removeUnreachableBlocks(function);
  const auto may_throw = [](const llvm::Instruction& step) { return step.mayThrow(); };
  if (function.doesNotThrow() || llvm::any_of(llvm::instructions(function), may_throw)) {
    return false;
  }
  function.setDoesNotThrow();
  return true;
}

/// The other blocks keep the source's order, which is a hint for the machine code's.
void move_handlers_to_end(llvm::Function& function) {
  llvm::SetVector<llvm::BasicBlock*> normal;
  normal.insert(&function.front());
  for (std::size_t next = 0; next < normal.size(); ++next) {
    for (llvm::BasicBlock* successor : llvm::successors(normal[next])) {
      if (!successor->isEHPad()) normal.insert(successor);
    }
  }
  for (llvm::BasicBlock* block : llvm::depth_first(&function)) {
    if (!normal.contains(block) && block != &function.back()) block->moveAfter(&function.back());
  }
  if (normal.size() == function.size()) function.setPersonalityFn(nullptr);
}

}  // namespace

void settle_unwinding(llvm::Module& module) {
  for (bool changed = true; changed;) {
    changed = false;
    // Callees mostly follow their callers.
    for (llvm::Function& function : llvm::reverse(module)) {
      if (!function.isDeclaration() && prune_unwinding(function)) changed = true;
    }
  }
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    for (llvm::BasicBlock& block : llvm::make_early_inc_range(function)) {
      llvm::MergeBlockIntoPredecessor(&block);
    }
    move_handlers_to_end(function);
  }
}

void order_locals(llvm::Function& function) {
  llvm::SetVector<llvm::Instruction*> locals;
  const auto note_operands = [&](llvm::Instruction& user) {
    for (llvm::Value* operand : user.operand_values()) {
      const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(operand);
      if (llvm::isa<llvm::PHINode>(operand) || (variable && variable->isStaticAlloca())) {
        locals.insert(llvm::cast<llvm::Instruction>(operand));
      }
    }
  };
  for (llvm::Instruction& user : llvm::instructions(function)) {
    if (!llvm::isa<llvm::PHINode>(user) && !user.isLifetimeStartOrEnd()) note_operands(user);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < locals.size(); ++next) note_operands(*locals[next]);
  for (llvm::Instruction* local : llvm::reverse(locals)) {
    llvm::BasicBlock& block = *local->getParent();
    if (local != &block.front()) local->moveBefore(block.begin());
  }
}

}  // namespace kernelcast::compiler
