#include "kernel_registry/compiler/canonical.hpp"

#include <algorithm>

#include <llvm/ADT/SetVector.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include "kernel_registry/compiler/alias_types.hpp"
#include "kernel_registry/compiler/assertions.hpp"
#include "kernel_registry/compiler/function_bodies.hpp"
#include "kernel_registry/compiler/input_copies.hpp"
#include "kernel_registry/compiler/passes.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/sort_stably.hpp"
#include "kernel_registry/compiler/target.hpp"

namespace kernelcast::compiler {
namespace {

constexpr const char* module_flags = "llvm.module.flags";
constexpr const char* debug_units = "llvm.dbg.cu";

void internalise(llvm::Module& module, const RuntimeLibraries& libraries) {
  if (auto* annotations = module.getNamedGlobal("llvm.global.annotations")) {
    annotations->eraseFromParent();
  }
  for (llvm::GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
  module.getComdatSymbolTable().clear();
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclaration() || value.hasLocalLinkage() || value.hasAppendingLinkage()) continue;
    const std::string name = value.getName().str();
    // A C `inline` function has no other definition to fall back on, unless it is the library's.
    const bool in_library = value.hasAvailableExternallyLinkage() &&
                            (libraries.c_defines(name) || libraries.cpp_defines(name));
    const bool exported = name == row_symbol || name == setup_symbol;
    if (!exported && !in_library) value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

/// Clang lists an inline variable with a constructor in `llvm.used`, whose names `strip` keeps.
void number_constructed_variables(llvm::Module& module) {
  const auto* list = module.getNamedGlobal("llvm.global_ctors");
  if (list == nullptr || !list->hasInitializer()) return;
  unsigned count = 0;
  for (const llvm::Value* entry : list->getInitializer()->operand_values()) {
    auto* variable = llvm::dyn_cast_or_null<llvm::GlobalVariable>(
        llvm::cast<llvm::Constant>(entry)->getAggregateElement(2));
    if (variable == nullptr || !variable->hasLocalLinkage()) continue;
    variable->setName("constructed." + llvm::Twine(count++));
  }
}

void drop_empty_root_lists(llvm::Module& module) {
  for (const char* name : root_lists) {
    auto* list = module.getNamedGlobal(name);
    if (list != nullptr && list->getValueType()->getArrayNumElements() == 0) {
      list->eraseFromParent();
    }
  }
}

/// Every constant that the roots lead to, breadth first.
llvm::SetVector<llvm::Constant*> walk_from_roots(llvm::Module& module) {
  llvm::SetVector<llvm::Constant*> seen;
  const auto visit_operands = [&](llvm::User& user) {
    for (llvm::Value* operand : user.operand_values()) {
      auto* constant = llvm::dyn_cast_or_null<llvm::Constant>(operand);
      if (constant != nullptr && !llvm::isa<llvm::ConstantData>(constant)) seen.insert(constant);
    }
  };
  seen.insert(module.getFunction(row_symbol));
  if (auto* setup = module.getFunction(setup_symbol)) seen.insert(setup);
  for (const char* name : root_lists) {
    if (auto* list = module.getNamedGlobal(name)) seen.insert(list);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < seen.size(); ++next) {
    visit_operands(*seen[next]);
    if (auto* function = llvm::dyn_cast<llvm::Function>(seen[next])) {
      for (auto& instruction : llvm::instructions(*function)) visit_operands(instruction);
    }
  }
  return seen;
}

void order_globals(llvm::Module& module) {
  for (llvm::Constant* constant : walk_from_roots(module)) {
    if (auto* function = llvm::dyn_cast<llvm::Function>(constant)) {
      function->removeFromParent();
      module.getFunctionList().push_back(function);
    } else if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(constant)) {
      module.removeGlobalVariable(variable);
      module.insertGlobalVariable(variable);
    } else if (auto* alias = llvm::dyn_cast<llvm::GlobalAlias>(constant)) {
      module.removeAlias(alias);
      module.insertAlias(alias);
    }
  }
}

/// Moves a named list to the module's end, and sorts it.
template <class Key>
void sort_list(llvm::Module& module, const char* name, Key key) {
  llvm::NamedMDNode* list = module.getNamedMetadata(name);
  if (list == nullptr) return;
  std::vector<llvm::MDNode*> nodes(list->op_begin(), list->op_end());
  sort_stably(nodes, key);
  list->eraseFromParent();
  for (llvm::MDNode* node : nodes) module.getOrInsertNamedMetadata(name)->addOperand(node);
}

/// The linker leaves these in the order in which it met them.
void sort_linked_lists(llvm::Module& module) {
  sort_list(module, module_flags, [](const llvm::MDNode* flag) {
    return llvm::cast<llvm::MDString>(flag->getOperand(1))->getString();
  });
  sort_list(module, debug_units, [&](const llvm::MDNode* unit) {
    const auto first = llvm::find_if(module, [&](const llvm::Function& function) {
      return function.getSubprogram() != nullptr && function.getSubprogram()->getUnit() == unit;
    });
    return std::distance(module.begin(), first);
  });
}

void drop_debug_flags(llvm::Module& module) {
  llvm::NamedMDNode* list = module.getModuleFlagsMetadata();
  if (list == nullptr) return;
  const std::vector<llvm::MDNode*> flags(list->op_begin(), list->op_end());
  list->clearOperands();
  for (llvm::MDNode* flag : flags) {
    if (!is_debug_flag(llvm::cast<llvm::MDString>(flag->getOperand(1))->getString())) {
      list->addOperand(flag);
    }
  }
  if (list->getNumOperands() == 0) list->eraseFromParent();
}

void clean_metadata(llvm::Module& module) {
  module.setModuleIdentifier("");
  module.setSourceFileName("");
  for (llvm::NamedMDNode& list : llvm::make_early_inc_range(module.named_metadata())) {
    const llvm::StringRef name = list.getName();
    if (name != errno_types && name != module_flags && name != debug_units) list.eraseFromParent();
  }
  const unsigned source_location = module.getContext().getMDKindID("srcloc");
  for (llvm::Function& function : module) {
    function.setMetadata(source_location, nullptr);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(source_location, nullptr);
    }
  }
  number_alias_types(module);
}

}  // namespace

std::vector<std::string> canonicalise(llvm::Module& module, const RuntimeLibraries& libraries,
                                      bool keep_debug) {
  make_portable(module);
  internalise(module, libraries);
  number_constructed_variables(module);
  const auto texts = extract_assertions(module);
  // Names go first, so that no pass mistakes a user's function for the library's of that name.
  const std::string strip = keep_debug ? "strip-nondebug" : "strip";
  run_passes(module, "globaldce," + strip);
  order_globals(module);
  settle_unwinding(module);
  run_passes(module, "function(sroa),globalopt");
  drop_unwritten_copies(module);
  run_passes(module, "function(adce),globaldce," + strip + ",strip-dead-prototypes");
  drop_empty_root_lists(module);
  for (llvm::Function& function : module) order_locals(function);
  order_globals(module);
  if (!keep_debug) drop_debug_flags(module);
  clean_metadata(module);
  return renumber_assertions(module, texts);
}

std::vector<std::string> restore_canonical_order(llvm::Module& module,
                                                 const std::vector<std::string>& texts) {
  order_globals(module);
  sort_linked_lists(module);
  clean_metadata(module);
  return renumber_assertions(module, texts);
}

Bytes canonical_bitcode(const llvm::Module& module) {
  // Bitcode also records its context's tables, which code that was dropped has added to. A trip
  // through text leaves those behind.
  std::string text;
  llvm::raw_string_ostream printed(text);
  module.print(printed, nullptr);
  llvm::LLVMContext context;
  llvm::SMDiagnostic diagnostic;
  const auto fresh = llvm::parseAssemblyString(text, diagnostic, context);
  std::string problem = diagnostic.getMessage().str();
  llvm::raw_string_ostream problems(problem);
  if (!fresh || llvm::verifyModule(*fresh, &problems)) {
    throw CompileError("the kernel's code is not valid LLVM IR: " + problem);
  }
  fresh->setSourceFileName("");

  llvm::SmallVector<char, 0> bitcode;
  {
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(*fresh);
    writer.writeStrtab();
  }
  return Bytes::copy_of(bytes_of({bitcode.data(), bitcode.size()}));
}

}  // namespace kernelcast::compiler
