// The time and the memory that a compilation may take, as the environment sets them.
#pragma once

#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast {

/// Throws an ArgumentError that names a variable which can't be read.
compiler_protocol::Allowance compile_allowance();

}  // namespace kernelcast
