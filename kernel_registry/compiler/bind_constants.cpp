#include "kernel_registry/compiler/bind_constants.hpp"

#include <string>
#include <vector>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

/// Marks the copies that fill bound inouts, which are kept in the order of their slots.
constexpr const char* filling_mark = "kernelcast.filling";

llvm::Constant* add_constant(llvm::Module& module, ByteSpan bytes, std::size_t alignment,
                             bool final_nul = false) {
  auto* content =
      llvm::ConstantDataArray::getString(module.getContext(), text_of(bytes), final_nul);
  auto* variable = new llvm::GlobalVariable(content->getType(), true,
                                            llvm::GlobalValue::PrivateLinkage, content);
  module.insertGlobalVariable(variable);
  variable->setAlignment(llvm::Align(alignment));
  return variable;
}

llvm::Constant* add_elements(llvm::Module& module, const Value& value) {
  const std::size_t alignment =
      value.extents.empty() ? value.element.alignment : ByteSink::alignment;
  return add_constant(module, value.data.span(), alignment, value.element.kind == Kind::text);
}

void replace_slot(llvm::Function& function, std::size_t slot, const std::optional<Value>& value) {
  llvm::Module& module = *function.getParent();
  llvm::Argument* data = data_of(function, slot);
  llvm::Argument* extents = extents_of(function, slot);
  llvm::Constant* null = llvm::Constant::getNullValue(data->getType());
  data->replaceAllUsesWith(value && !data->use_empty() ? add_elements(module, *value) : null);
  extents->replaceAllUsesWith(
      value && !extents->use_empty()
          ? add_constant(module, std::as_bytes(std::span(value->extents)), alignof(std::int64_t))
          : null);
}

}  // namespace

void fill_bound_inouts(llvm::Function& row, std::span<const SlotFate> fates) {
  auto place = row.front().begin();
  for (std::size_t slot = 0; slot < fates.size(); ++slot) {
    llvm::Argument* data = data_of(row, slot);
    if (place->hasMetadata(filling_mark) && place->getOperand(0) == data) ++place;
    const auto& [stays, initial] = fates[slot];
    if (!stays || !initial) continue;
    llvm::IRBuilder<> builder(&row.front(), place);
    builder.SetCurrentDebugLocation({});
    builder
        .CreateMemCpy(data, {}, add_elements(*row.getParent(), *initial), {}, initial->data.size())
        ->setMetadata(filling_mark, llvm::MDNode::get(row.getContext(), {}));
  }
}

void renumber_emitted_slots(llvm::Module& module, std::span<const SlotFate> fates) {
  llvm::Function* emit = module.getFunction(emit_symbol);
  if (emit == nullptr) return;
  for (llvm::User* user : emit->users()) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(user);
    const auto* slot = call != nullptr && call->arg_size() > 1
                           ? llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(1))
                           : nullptr;
    if (slot == nullptr || slot->getZExtValue() >= fates.size() ||
        !fates[slot->getZExtValue()].slot) {
      throw CompileError("its code returns a value that its signature doesn't have");
    }
    call->setArgOperand(1,
                        llvm::ConstantInt::get(slot->getType(), *fates[slot->getZExtValue()].slot));
  }
}

llvm::Function* drop_bound_slots(llvm::Function& function, std::span<const SlotFate> fates) {
  std::vector<llvm::Argument*> kept{function.getArg(0)};
  for (std::size_t slot = 0; slot < fates.size(); ++slot) {
    if (fates[slot].slot) {
      kept.insert(kept.end(), {data_of(function, slot), extents_of(function, slot)});
    } else {
      replace_slot(function, slot, fates[slot].constant);
    }
  }
  const llvm::AttributeList attributes = function.getAttributes();
  std::vector<llvm::Type*> types;
  std::vector<llvm::AttributeSet> kept_attributes;
  for (const llvm::Argument* argument : kept) {
    types.push_back(argument->getType());
    kept_attributes.push_back(attributes.getParamAttrs(argument->getArgNo()));
  }
  auto* narrower =
      llvm::Function::Create(llvm::FunctionType::get(function.getReturnType(), types, false),
                             function.getLinkage(), "", function.getParent());
  narrower->copyAttributesFrom(&function);
  narrower->setAttributes(llvm::AttributeList::get(function.getContext(), attributes.getFnAttrs(),
                                                   attributes.getRetAttrs(), kept_attributes));
  narrower->copyMetadata(&function, 0);
  narrower->takeName(&function);
  narrower->splice(narrower->begin(), &function);
  for (llvm::Argument& argument : narrower->args()) {
    kept[argument.getArgNo()]->replaceAllUsesWith(&argument);
  }
  function.eraseFromParent();
  return narrower;
}

}  // namespace kernelcast::compiler
