// Links bound kernels into their caller's module, as parts that share nothing with it.
//
// A part is numbered by the slot that its pointer had before anything was bound. Constructors and
// setups run in that order, whatever the order of binding was.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernel_registry/compiler/bind_signature.hpp"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

std::string callee_symbol(std::size_t slot);

class Parts {
 public:
  /// Takes apart what `finish` made of the module in an earlier binding.
  Parts(llvm::Module& module, std::size_t slots);

  /// `callee` defines `callee_symbol(slot)`. Throws a CompileError if it can't be linked.
  void add(std::size_t slot, std::unique_ptr<llvm::Module> callee);

  /// Gives the setup function and the unbound pointers their new slots, and puts parts in order.
  void finish(std::span<const SlotFate> fates);

 private:
  void join_setups(std::size_t slots);

  llvm::Module& module_;
  llvm::Function* own_setup_;
  std::vector<llvm::Function*> part_setups_;
};

}  // namespace kernelcast::compiler
