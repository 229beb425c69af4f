// Links an object file with LLD, in this process and in memory.
#pragma once

#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast::compiler {

/// Gives a shared object that exports only abi.hpp's symbols. Throws a CompileError, also for a
/// symbol that none of `libraries` defines. Borrows standard output meanwhile.
Bytes link_shared_object(ByteSpan object, const std::vector<std::string>& libraries);

}  // namespace kernelcast::compiler
