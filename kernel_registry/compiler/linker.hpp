// Links an object file with LLD, in this process and in memory.
#pragma once

#include <string>
#include <vector>

#include "kernel_registry/libraries.hpp"
#include "support/bytes.hpp"

namespace kernelcast::compiler {

/// Gives a shared object that exports only the symbols that the loader looks for. It loads the very
/// files in `libraries`, used or not, and those of the `system`'s that it uses. Throws a
/// CompileError, also for a symbol that none of them defines. Borrows standard output meanwhile.
Bytes link_shared_object(ByteSpan object, const std::vector<Library>& libraries,
                         const std::vector<std::string>& system);

}  // namespace kernelcast::compiler
