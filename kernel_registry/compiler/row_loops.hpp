// The kernel's entry: a loop over rows around the row function.
#pragma once

#include <string>

#include "kernel_registry/signature.hpp"

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// The entry as IR text, to be linked into `module`.
///
/// A short scalar kernel gets more loops, for maps whose last arguments are the same in every row.
/// There those stay in registers and work on them is hoisted, as in a loop written by hand. The
/// module's functions are then marked for inlining, which their several callers would prevent.
std::string prepare_row_loops(llvm::Module& module, const Signature& signature);

}  // namespace kernelcast::compiler
