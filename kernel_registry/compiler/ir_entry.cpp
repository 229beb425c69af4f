// Finds the entry in a module of LLVM IR, and writes the row function that calls it.
#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/call_plan.hpp"
#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/ir_prototype.hpp"
#include "kernel_registry/compiler/ir_source.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

constexpr std::size_t most_listed = 20;

/// Demangled, without C++'s parameters or the hash that ends a Rust name.
std::string name_of(const llvm::Function& function) {
  constexpr std::size_t hash_length = 16;
  std::string name = llvm::demangle(function.getName());
  const auto hash = name.rfind("::h");
  if (hash != std::string::npos && name.size() - hash == 3 + hash_length &&
      llvm::all_of(name.substr(hash + 3), llvm::isHexDigit)) {
    name.resize(hash);
  }
  if (const auto bracket = name.find('('); bracket != 0 && bracket != std::string::npos) {
    name.resize(bracket);
  }
  return name;
}

std::string list_of(const std::vector<llvm::Function*>& functions) {
  std::vector<std::string> names;
  for (const llvm::Function* function : functions) {
    if (names.size() == most_listed) {
      names.push_back(fmt::format("and {} more", functions.size() - most_listed));
      break;
    }
    names.push_back(llvm::demangle(function->getName()));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

llvm::Function& find_entry(llvm::Module& module, const std::string& entry) {
  std::vector<llvm::Function*> defined;
  std::vector<llvm::Function*> exported;
  std::vector<llvm::Function*> named;
  for (llvm::Function& function : module) {
    if (function.isDeclarationForLinker()) continue;
    if (!entry.empty() && function.getName() == entry) return function;
    defined.push_back(&function);
    // Rust's standard library exports its unwinder's routine from every library that uses it.
    if (!function.isDiscardableIfUnused() && function.getName() != "rust_eh_personality") {
      exported.push_back(&function);
    }
    if (name_of(function) == entry || llvm::demangle(function.getName()) == entry) {
      named.push_back(&function);
    }
  }
  // A language's runtime, linked in, is most often hidden.
  if (std::ranges::any_of(exported, &llvm::Function::hasDefaultVisibility)) {
    std::erase_if(exported, std::not_fn(&llvm::Function::hasDefaultVisibility));
  }
  const auto& found = entry.empty() ? exported : named;
  if (found.size() == 1) return *found.front();
  if (defined.empty()) throw CompileError("the IR defines no function");
  if (!found.empty()) {
    throw CompileError("several functions could be the kernel; name one as its entry: " +
                       list_of(found));
  }
  if (entry.empty()) {
    throw CompileError("the IR has only internal functions; name one as the kernel's entry: " +
                       list_of(defined));
  }
  throw CompileError(fmt::format("the IR defines no function {}; it has {}", entry,
                                 list_of(exported.empty() ? defined : exported)));
}

class RowWriter {
 public:
  RowWriter(llvm::Function& entry, const Signature& signature)
      : entry_(entry),
        module_(*entry.getParent()),
        parameters_(signature.parameters),
        row_(
            *add_row_function(module_, row_symbol, parameters_.size() + signature.returned.size())),
        builder_(&row_.front()) {}

  void write() {
    std::vector<llvm::Value*> arguments;
    for (const llvm::Argument& parameter : entry_.args()) arguments.push_back(pass(parameter));
    llvm::CallInst* call = builder_.CreateCall(&entry_, arguments);
    call->setCallingConv(entry_.getCallingConv());
    call->setAttributes(entry_.getAttributes().removeFnAttributes(module_.getContext()));
    if (call->getType()->isStructTy()) {
      for (unsigned member = 0; member < call->getType()->getStructNumElements(); ++member) {
        deliver(builder_.CreateExtractValue(call, member), member);
      }
    } else if (!call->getType()->isVoidTy()) {
      deliver(call, 0);
    }
    for (llvm::Value* copy : copies_) support(release_symbol, builder_.getVoidTy(), {copy});
    builder_.CreateRet(builder_.getInt32(0));
  }

 private:
  llvm::Value* support(const char* name, llvm::Type* returned,
                       const std::vector<llvm::Value*>& arguments) {
    std::vector<llvm::Type*> types(arguments.size());
    std::ranges::transform(arguments, types.begin(), &llvm::Value::getType);
    llvm::CallInst* call = builder_.CreateCall(
        module_.getOrInsertFunction(name, llvm::FunctionType::get(returned, types, false)),
        arguments);
    call->setDoesNotThrow();
    return call;
  }

  llvm::Value* pass(const llvm::Argument& parameter) {
    const unsigned slot = parameter.getArgNo();
    llvm::Value* data = data_of(row_, slot);
    llvm::Type* type = parameter.getType();
    if (type->isIntegerTy(1)) {
      return builder_.CreateIsNotNull(builder_.CreateLoad(builder_.getInt8Ty(), data));
    }
    if (!type->isPointerTy()) return builder_.CreateLoad(type, data);
    const Role role = parameters_[slot].role;
    if (role == Role::output || role == Role::inout || parameter.onlyReadsMemory()) return data;
    // IR has no `const`, and inputs may be shared. The copy is dropped if nothing can write to it.
    return copies_.emplace_back(support(copy_symbol, type, {data, size_bytes(slot)}));
  }

  llvm::Value* size_bytes(unsigned slot) {
    const Type& type = parameters_[slot].type;
    llvm::Type* int64 = builder_.getInt64Ty();
    llvm::Value* size = builder_.getInt64(type.element.size_bytes);
    for (std::uint32_t axis = 0; axis < type.rank; ++axis) {
      llvm::Value* place = builder_.CreateConstInBoundsGEP1_32(int64, extents_of(row_, slot), axis);
      size = builder_.CreateMul(size, builder_.CreateLoad(int64, place));
    }
    return type.is_string() ? builder_.CreateAdd(size, builder_.getInt64(1)) : size;
  }

  void deliver(llvm::Value* value, std::size_t index) {
    if (value->getType()->isIntegerTy(1)) value = builder_.CreateZExt(value, builder_.getInt8Ty());
    builder_.CreateStore(value, data_of(row_, parameters_.size() + index));
  }

  llvm::Function& entry_;
  llvm::Module& module_;
  const std::vector<Parameter>& parameters_;
  llvm::Function& row_;
  llvm::IRBuilder<> builder_;
  std::vector<llvm::Value*> copies_;
};

}  // namespace

IrEntry plan_ir_entry(llvm::Module& module, const compiler_protocol::DefineRequest& request) {
  for (const char* reserved : {row_symbol, setup_symbol}) {
    if (module.getNamedValue(reserved) != nullptr) {
      throw CompileError(fmt::format("the IR uses the name {}, which is Kernelcast's", reserved));
    }
  }
  llvm::Function& entry = find_entry(module, request.entry);
  const std::string name = name_of(entry);
  const TypedShapes typed = parse_typed_shapes(request.shapes);
  CallPlan plan = plan_call(read_ir_prototype(entry, name, typed), typed.shapes);
  RowWriter(entry, plan.signature).write();
  return {name, std::move(plan.signature)};
}

}  // namespace kernelcast::compiler
