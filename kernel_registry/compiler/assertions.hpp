// Takes the texts of assertions out of the code, so that paths, lines and names don't reach the ID.
#pragma once

#include <string>
#include <vector>

namespace llvm {
class Module;
}

namespace kernelcast::compiler {

/// Replaces what `assert` calls in the C library with a call that passes a number, and returns the
/// text for each number.
std::vector<std::string> extract_assertions(llvm::Module& module);

/// Numbers the assertions that remain in the module's order, from `first`, and returns their texts
/// in that order. `texts` may lack some, as it does for a kernel that came without its labels.
std::vector<std::string> renumber_assertions(llvm::Module& module,
                                             const std::vector<std::string>& texts,
                                             std::size_t first = 0);

}  // namespace kernelcast::compiler
