#include "kernel_registry/compiler/alias_types.hpp"

#include <functional>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace kernelcast::compiler {
namespace {

/// Applies its rule to the types in order of first use.
class AliasTypeRenamer {
 public:
  using Rule = std::function<std::string(const std::string& name, bool is_root)>;

  explicit AliasTypeRenamer(Rule rule) : rule_(std::move(rule)) {}

  void rename_in(llvm::Module& module) {
    if (llvm::NamedMDNode* list = module.getNamedMetadata(errno_types)) {
      for (unsigned index = 0; index < list->getNumOperands(); ++index) {
        list->setOperand(index, renamed(list->getOperand(index)));
      }
    }
    for (llvm::Function& function : module) {
      for (llvm::Instruction& instruction : llvm::instructions(function)) {
        for (const auto kind : {llvm::LLVMContext::MD_tbaa, llvm::LLVMContext::MD_tbaa_struct}) {
          if (auto* node = instruction.getMetadata(kind)) {
            instruction.setMetadata(kind, renamed(node));
          }
        }
      }
    }
  }

 private:
  llvm::MDNode* renamed(llvm::MDNode* node) {
    if (node->isDistinct()) return node;  // A nameless root, which refers to itself.
    if (llvm::MDNode* known = renamed_.lookup(node)) return known;
    llvm::SmallVector<llvm::Metadata*> operands(node->operands());
    for (llvm::Metadata*& operand : operands) {
      if (auto* inner = llvm::dyn_cast<llvm::MDNode>(operand)) {
        operand = renamed(inner);
      } else if (auto* name = llvm::dyn_cast<llvm::MDString>(operand)) {
        operand = llvm::MDString::get(node->getContext(),
                                      rule_(name->getString().str(), operands.size() == 1));
      }
    }
    return renamed_[node] = llvm::MDNode::get(node->getContext(), operands);
  }

  Rule rule_;
  llvm::DenseMap<llvm::MDNode*, llvm::MDNode*> renamed_;
};

}  // namespace

void number_alias_types(llvm::Module& module) {
  std::size_t count = 0;
  AliasTypeRenamer([&](const std::string& name, bool is_root) {
    return is_root || name == "omnipotent char" ? name : std::to_string(count++);
  }).rename_in(module);
}

void separate_alias_types(llvm::Module& module, const std::string& prefix) {
  // Types under another root are taken to alias `errno` anyway.
  if (llvm::NamedMDNode* list = module.getNamedMetadata(errno_types)) list->eraseFromParent();
  AliasTypeRenamer([&](const std::string& name, bool is_root) {
    return is_root ? prefix + name : name;
  }).rename_in(module);
}

}  // namespace kernelcast::compiler
