#include "kernel_registry/compiler/bind_parts.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/alias_types.hpp"
#include "kernel_registry/compiler/bind_constants.hpp"
#include "kernel_registry/compiler/canonical.hpp"
#include "kernel_registry/compiler/collected_errors.hpp"
#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/sort_stably.hpp"

namespace kernelcast::compiler {
namespace {

/// Holds a part's number: on a pointer's declaration, and on the part's setup and constructors.
constexpr const char* part_mark = "kernelcast.part";
/// Marks a setup function that only calls the parts' setups and the kernel's own.
constexpr const char* joined_mark = "kernelcast.joined";
constexpr const char* incoming_setup = "__kernelcast_incoming_setup";

/// -1 for the kernel's own.
std::int64_t part_of(const llvm::Value* value) {
  const auto* object = llvm::dyn_cast<llvm::GlobalObject>(value);
  const llvm::MDNode* mark = object != nullptr ? object->getMetadata(part_mark) : nullptr;
  if (mark == nullptr) return -1;
  return llvm::mdconst::extract<llvm::ConstantInt>(mark->getOperand(0))->getSExtValue();
}

void set_part(llvm::Value* value, std::int64_t part) {
  auto* object = llvm::dyn_cast<llvm::GlobalObject>(value);
  if (object == nullptr) return;
  auto& context = object->getContext();
  auto* number = llvm::ConstantInt::get(llvm::Type::getInt64Ty(context), part);
  object->setMetadata(part_mark, llvm::MDNode::get(context, llvm::ConstantAsMetadata::get(number)));
}

std::vector<llvm::Constant*> entries_of(llvm::GlobalVariable* list) {
  std::vector<llvm::Constant*> entries;
  if (list == nullptr || !list->hasInitializer()) return entries;
  for (llvm::Value* entry : list->getInitializer()->operand_values()) {
    entries.push_back(llvm::cast<llvm::Constant>(entry));
  }
  return entries;
}

/// A constructor's entry is its priority, its function and its key.
llvm::Value* subject_of(llvm::Constant* entry) {
  return llvm::isa<llvm::ConstantStruct>(entry) ? entry->getOperand(1) : entry;
}

void order_root_lists(llvm::Module& module) {
  for (const char* name : root_lists) {
    llvm::GlobalVariable* list = module.getNamedGlobal(name);
    auto entries = entries_of(list);
    if (entries.empty()) continue;
    sort_stably(entries, [](auto* entry) { return part_of(subject_of(entry)); });
    list->setInitializer(
        llvm::ConstantArray::get(llvm::cast<llvm::ArrayType>(list->getValueType()), entries));
  }
}

/// The linker keeps the first of each name that it meets, so a part's copies of a library's inline
/// code become its own.
void own_library_code(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.hasAvailableExternallyLinkage()) hide(function);
  }
}

/// The linker also keeps the first of two declarations, so that gets only the attributes of both.
void reconcile_declarations(llvm::Module& module, llvm::Module& incoming) {
  for (llvm::Function& theirs : incoming) {
    llvm::Function* ours = theirs.isDeclaration() ? module.getFunction(theirs.getName()) : nullptr;
    if (ours == nullptr || !ours->isDeclaration()) continue;
    const llvm::AttributeList before = ours->getAttributes();
    llvm::AttributeList common;
    for (const unsigned index : before.indexes()) {
      for (const llvm::Attribute& attribute : before.getAttributes(index)) {
        if (llvm::is_contained(theirs.getAttributes().getAttributes(index), attribute)) {
          common = common.addAttributeAtIndex(module.getContext(), index, attribute);
        }
      }
    }
    ours->setAttributes(common);
    if (ours->getUnnamedAddr() != theirs.getUnnamedAddr()) {
      ours->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
    }
  }
}

void link(llvm::Module& module, std::unique_ptr<llvm::Module> incoming) {
  CollectedErrors errors(module.getContext());
  if (llvm::Linker::linkModules(module, std::move(incoming))) {
    throw CompileError("the bound kernel can't be linked in: " + errors.text());
  }
}

}  // namespace

std::string callee_symbol(std::size_t slot) { return fmt::format("{}{}", callee_prefix, slot); }

Parts::Parts(llvm::Module& module, std::size_t slots)
    : module_(module), own_setup_(module.getFunction(setup_symbol)) {
  for (std::size_t slot = 0; slot < slots; ++slot) {
    llvm::Function* declared = module.getFunction(callee_symbol(slot));
    if (declared != nullptr && part_of(declared) < 0) {
      set_part(declared, static_cast<std::int64_t>(slot));
    }
  }
  if (own_setup_ == nullptr || !own_setup_->hasMetadata(joined_mark)) return;
  llvm::Function* joined = std::exchange(own_setup_, nullptr);
  for (const llvm::Instruction& instruction : llvm::instructions(*joined)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call == nullptr) continue;
    llvm::Function* setup = call->getCalledFunction();
    (part_of(setup) < 0 ? own_setup_ : part_setups_.emplace_back()) = setup;
  }
  joined->eraseFromParent();
}

void Parts::add(std::size_t slot, std::unique_ptr<llvm::Module> callee) {
  const llvm::Function* declared = module_.getFunction(callee_symbol(slot));
  if (declared == nullptr) return;  // Nothing can call it.
  const std::int64_t part = part_of(declared);
  for (const char* name : root_lists) {
    for (auto* entry : entries_of(callee->getNamedGlobal(name))) set_part(subject_of(entry), part);
  }
  if (llvm::Function* setup = callee->getFunction(setup_symbol)) setup->setName(incoming_setup);
  separate_alias_types(*callee, fmt::format("{}/", part));
  own_library_code(*callee);
  reconcile_declarations(module_, *callee);
  link(module_, std::move(callee));

  hide(*module_.getFunction(callee_symbol(slot)));
  if (llvm::Function* setup = module_.getFunction(incoming_setup)) {
    hide(*setup);
    set_part(setup, part);
    part_setups_.push_back(setup);
  }
}

void Parts::finish(std::span<const SlotFate> fates) {
  std::size_t slots = 0;
  for (std::size_t slot = 0; slot < fates.size(); ++slot) {
    if (!fates[slot].slot) continue;
    if (llvm::Function* declared = module_.getFunction(callee_symbol(slot))) {
      declared->setName(callee_symbol(slots));
    }
    ++slots;
  }
  if (own_setup_ != nullptr) own_setup_ = drop_bound_slots(*own_setup_, fates);
  if (!part_setups_.empty()) join_setups(slots);
  order_root_lists(module_);
}

void Parts::join_setups(std::size_t slots) {
  std::vector<llvm::Function*> setups = part_setups_;
  std::ranges::sort(setups, {}, part_of);
  // The kernel's own comes last, since it may call the parts.
  if (own_setup_ != nullptr) {
    hide(*own_setup_);
    setups.push_back(own_setup_);
  }
  auto& context = module_.getContext();
  llvm::Function* joined = add_row_function(module_, setup_symbol, slots);
  joined->setMetadata(joined_mark, llvm::MDNode::get(context, {}));
  llvm::IRBuilder<> builder(&joined->front());
  for (llvm::Function* setup : setups) {
    std::vector<llvm::Value*> arguments;
    for (const llvm::Argument& parameter : setup->args()) {
      llvm::Value* argument = llvm::Constant::getNullValue(parameter.getType());
      if (setup == own_setup_ || arguments.empty()) argument = joined->getArg(arguments.size());
      arguments.push_back(argument);
    }
    llvm::Value* status = builder.CreateCall(setup, arguments);
    auto* failed = llvm::BasicBlock::Create(context, "", joined);
    auto* next = llvm::BasicBlock::Create(context, "", joined);
    builder.CreateCondBr(builder.CreateIsNull(status), next, failed);
    builder.SetInsertPoint(failed);
    builder.CreateRet(status);
    builder.SetInsertPoint(next);
  }
  builder.CreateRet(builder.getInt32(0));
}

}  // namespace kernelcast::compiler
