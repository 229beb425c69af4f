// Makes a shared object for one CPU from a definition's body.
#pragma once

#include "kernel_registry/compiler/runtime_libraries.hpp"
#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

/// Throws CompileError, or FormatError for a body that is damaged.
Bytes build(const compiler_protocol::BuildRequest& request, const RuntimeLibraries& libraries);

}  // namespace kernelcast::compiler
