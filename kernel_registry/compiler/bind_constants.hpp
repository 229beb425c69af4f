// Puts bound constants into a row or setup function, in place of their slots.
#pragma once

#include <span>

#include "kernel_registry/compiler/bind_signature.hpp"

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// Makes the row function begin by filling each bound inout.
void fill_bound_inouts(llvm::Function& row, std::span<const SlotFate> fates);

/// Replaces `function` with one that has only the slots that stay, and returns that.
llvm::Function* drop_bound_slots(llvm::Function& function, std::span<const SlotFate> fates);

/// Gives the returned arrays and strings their new slots.
void renumber_emitted_slots(llvm::Module& module, std::span<const SlotFate> fates);

}  // namespace kernelcast::compiler
