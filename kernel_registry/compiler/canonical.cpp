#include "kernel_registry/compiler/canonical.hpp"

#include <array>

#include <llvm/ADT/SetVector.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include "kernel_registry/compiler/assertions.hpp"
#include "kernel_registry/compiler/function_bodies.hpp"
#include "kernel_registry/compiler/input_copies.hpp"
#include "kernel_registry/compiler/passes.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/target.hpp"

namespace kernelcast::compiler {
namespace {

/// The lists through which code is live without being called.
constexpr std::array root_lists{"llvm.global_ctors", "llvm.global_dtors", "llvm.used",
                                "llvm.compiler.used"};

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
    if (name != row_symbol && !in_library) value.setLinkage(llvm::GlobalValue::InternalLinkage);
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

/// Renames the types of type-based alias analysis to numbers, in order of first use. Two modules
/// numbered so must be given different roots before they are linked.
class AliasTypeNumbers {
 public:
  llvm::MDNode* renamed(llvm::MDNode* node) {
    if (llvm::MDNode* known = renamed_.lookup(node)) return known;
    llvm::SmallVector<llvm::Metadata*> operands(node->operands());
    for (llvm::Metadata*& operand : operands) {
      if (auto* inner = llvm::dyn_cast<llvm::MDNode>(operand)) {
        operand = renamed(inner);
      } else if (auto* name = llvm::dyn_cast<llvm::MDString>(operand)) {
        const bool root = operands.size() == 1;
        if (root || name->getString() == "omnipotent char") continue;
        operand = llvm::MDString::get(node->getContext(), std::to_string(count_++));
      }
    }
    return renamed_[node] = llvm::MDNode::get(node->getContext(), operands);
  }

 private:
  llvm::DenseMap<llvm::MDNode*, llvm::MDNode*> renamed_;
  std::size_t count_ = 0;
};

void clean_metadata(llvm::Module& module) {
  module.setModuleIdentifier("");
  module.setSourceFileName("");
  AliasTypeNumbers numbers;
  for (llvm::NamedMDNode& list : llvm::make_early_inc_range(module.named_metadata())) {
    if (list.getName() == "llvm.errno.tbaa") {
      for (unsigned index = 0; index < list.getNumOperands(); ++index) {
        list.setOperand(index, numbers.renamed(list.getOperand(index)));
      }
    } else if (list.getName() != "llvm.module.flags") {
      list.eraseFromParent();
    }
  }
  const unsigned source_location = module.getContext().getMDKindID("srcloc");
  for (llvm::Function& function : module) {
    function.setMetadata(source_location, nullptr);
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      instruction.setMetadata(source_location, nullptr);
      for (const auto kind : {llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_tbaa_struct}) {
        if (auto* node = instruction.getMetadata(kind)) {
          instruction.setMetadata(kind, numbers.renamed(node));
        }
      }
    }
  }
}

}  // namespace

std::vector<std::string> canonicalise(llvm::Module& module, const RuntimeLibraries& libraries,
                                      bool keep_debug) {
  make_portable(module);
  internalise(module, libraries);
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
