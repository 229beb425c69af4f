#include "kernel_registry/compiler/bind_adapter.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/extent.hpp"

namespace kernelcast::compiler {
namespace {

/// Labels aside.
bool same_element(const Element& left, const Element& right) {
  return left.kind == right.kind && left.size_bytes == right.size_bytes &&
         left.alignment == right.alignment &&
         std::ranges::equal(left.fields, right.fields, [](const Field& one, const Field& other) {
           return one.offset_bytes == other.offset_bytes && one.extents == other.extents &&
                  same_element(one.element, other.element);
         });
}

std::string spell(const Type& type) {
  if (type.rank == 0) return describe(type.element);
  if (type.is_bytes()) return "void*";
  return type.is_string() ? "char*" : describe(type.element) + "*";
}

std::string spell(const Callee& pointer) {
  std::vector<std::string> parameters;
  parameters.reserve(pointer.parameters.size());
  for (const Type& type : pointer.parameters) parameters.push_back(spell(type));
  return fmt::format("({}) -> {}", fmt::join(parameters, ", "),
                     pointer.returned ? describe(*pointer.returned) : "()");
}

/// Every parameter in order, as the code has them.
std::string spell(const Signature& signature) {
  std::vector<std::string> parameters;
  for (const Parameter& parameter : signature.parameters) {
    const char* direction = parameter.role == Role::output ? "out " : "inout ";
    parameters.push_back(fmt::format("{}{}: {}", is_written(parameter) ? direction : "",
                                     parameter.name, describe_declared(signature, parameter)));
  }
  std::vector<std::string> returned;
  returned.reserve(signature.returned.size());
  for (const Type& type : signature.returned) returned.push_back(describe(type));
  return fmt::format(
      "({}) -> {}", fmt::join(parameters, ", "),
      returned.size() == 1 ? returned[0] : fmt::format("({})", fmt::join(returned, ", ")));
}

class AdapterWriter {
 public:
  AdapterWriter(llvm::Module& module, const Parameter& pointer, const Definition& callee)
      : module_(module),
        pointer_(pointer),
        callee_(callee),
        parameters_(callee.signature.parameters),
        row_(*module.getFunction(row_symbol)),
        builder_(module.getContext()) {}

  void write(const std::string& name) {
    check_types();
    const Callee& type = pointer_.callee;
    adapter_ = add_function(module_, name, builder_.getVoidTy(),
                            type.parameters.size() + (type.returned ? 1 : 0));
    builder_.SetInsertPoint(&adapter_->front());
    llvm::Value* null = llvm::Constant::getNullValue(builder_.getPtrTy());
    std::vector<llvm::Value*> arguments{null};
    for (std::size_t slot = 0; slot < parameters_.size(); ++slot) {
      llvm::Value* extents = prepare(slot);
      arguments.insert(arguments.end(), {adapter_->getArg(slot), extents ? extents : null});
    }
    if (type.returned) {
      arguments.insert(arguments.end(), {adapter_->getArg(type.parameters.size()), null});
    }
    return_unless_failed(builder_.CreateCall(&row_, arguments));
    hide(row_);
    for (llvm::Function* glue : {adapter_, &row_}) {
      if (!glue->hasFnAttribute(llvm::Attribute::NoInline)) {
        glue->addFnAttr(llvm::Attribute::AlwaysInline);
      }
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& reason) const {
    throw CompileError(fmt::format("{0} can't be bound to {1}: {2}\n  {0} is {3}\n  {1} is {4}",
                                   pointer_.name, callee_.name, reason, spell(pointer_.callee),
                                   spell(callee_.signature)));
  }

  void check_types() const {
    const Callee& type = pointer_.callee;
    const bool spare_context =
        type.parameters.size() == parameters_.size() + 1 && type.parameters.back().is_bytes();
    if (type.parameters.size() != parameters_.size() && !spare_context) {
      refuse("they differ in the number of parameters");
    }
    for (std::size_t slot = 0; slot < parameters_.size(); ++slot) {
      const Type& given = type.parameters[slot];
      const Parameter& taken = parameters_[slot];
      const bool needs_pointer = taken.type.rank > 0 || is_written(taken);
      if (!same_element(given.element, taken.type.element) || (needs_pointer && given.rank == 0)) {
        refuse(fmt::format("its parameter {} would be given {}", taken.name, spell(given)));
      }
    }
    const auto& returned = callee_.signature.returned;
    const bool fits = type.returned ? returned.size() == 1 && returned[0].rank == 0 &&
                                          same_element(returned[0].element, *type.returned)
                                    : returned.empty();
    if (!fits) refuse("they return different types");
  }

  /// Zeroes an output. Returns the slot's extents, or null if the callee doesn't read them.
  llvm::Value* prepare(std::size_t slot) {
    const Parameter& parameter = parameters_[slot];
    const bool reads_extents = !extents_of(row_, slot)->use_empty();
    if (!reads_extents && parameter.role != Role::output) return nullptr;
    llvm::Type* int64 = builder_.getInt64Ty();
    llvm::Value* extents =
        reads_extents ? builder_.CreateAlloca(llvm::ArrayType::get(int64, parameter.type.rank))
                      : nullptr;
    llvm::Value* size_bytes = builder_.getInt64(parameter.type.element.size_bytes);
    for (std::uint32_t axis = 0; axis < parameter.type.rank; ++axis) {
      llvm::Value* length = length_of(slot, parameter.extents[axis]);
      size_bytes = builder_.CreateMul(size_bytes, length);
      if (reads_extents) {
        builder_.CreateStore(length, builder_.CreateConstGEP1_32(int64, extents, axis));
      }
    }
    if (parameter.role == Role::output) {
      builder_.CreateMemSet(adapter_->getArg(slot), builder_.getInt8(0), size_bytes, {});
    }
    return extents;
  }

  llvm::Value* length_of(std::size_t slot, const Extent& extent) {
    const Parameter& parameter = parameters_[slot];
    const auto is_free = [&](const Term& term) {
      return term.op == Term::Op::variable &&
             std::cmp_greater_equal(term.value, parameters_.size());
    };
    if (!extent.empty() && std::ranges::none_of(extent, is_free)) return evaluate(extent);
    if (!parameter.type.is_string() || parameter.role == Role::output) {
      refuse(fmt::format("none of its integer parameters gives the length of {}", parameter.name));
    }
    const auto strlen =
        module_.getOrInsertFunction("strlen", builder_.getInt64Ty(), builder_.getPtrTy());
    return builder_.CreateCall(strlen, {adapter_->getArg(slot)});
  }

  llvm::Value* evaluate(const Extent& extent) {
    std::vector<llvm::Value*> stack;
    for (const Term& term : extent) {
      if (term.op == Term::Op::number) {
        stack.push_back(builder_.getInt64(term.value));
      } else if (term.op == Term::Op::variable) {
        const Element& integer = parameters_[term.value].type.element;
        llvm::Value* value = builder_.CreateLoad(builder_.getIntNTy(8 * integer.size_bytes),
                                                 adapter_->getArg(term.value));
        stack.push_back(
            builder_.CreateIntCast(value, builder_.getInt64Ty(), is_signed(integer.kind)));
      } else {
        llvm::Value* right = stack.back();
        stack.pop_back();
        stack.back() = builder_.CreateBinOp(operation_of(term.op), stack.back(), right);
      }
    }
    // To C, a negative count is most often an empty array.
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, stack.back(),
                                          builder_.getInt64(0));
  }

  static llvm::Instruction::BinaryOps operation_of(Term::Op op) {
    if (op == Term::Op::add) return llvm::Instruction::Add;
    if (op == Term::Op::subtract) return llvm::Instruction::Sub;
    return op == Term::Op::multiply ? llvm::Instruction::Mul : llvm::Instruction::SDiv;
  }

  /// A function pointer can't pass a status on, and its caller must not go on without a result.
  void return_unless_failed(llvm::Value* status) {
    auto* done = llvm::BasicBlock::Create(module_.getContext(), "", adapter_);
    auto* failed = llvm::BasicBlock::Create(module_.getContext(), "", adapter_);
    builder_.CreateCondBr(builder_.CreateIsNull(status), done, failed);
    builder_.SetInsertPoint(done);
    builder_.CreateRetVoid();
    builder_.SetInsertPoint(failed);
    builder_.CreateIntrinsic(llvm::Intrinsic::trap, {});
    builder_.CreateUnreachable();
  }

  llvm::Module& module_;
  const Parameter& pointer_;
  const Definition& callee_;
  const std::vector<Parameter>& parameters_;  ///< The callee's.
  llvm::Function& row_;
  llvm::Function* adapter_ = nullptr;
  llvm::IRBuilder<> builder_;
};

}  // namespace

void add_adapter(llvm::Module& module, const std::string& name, const Parameter& pointer,
                 const Definition& callee) {
  AdapterWriter(module, pointer, callee).write(name);
}

}  // namespace kernelcast::compiler
