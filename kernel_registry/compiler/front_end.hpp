// Makes a definition from sources, or from modules that have their row function already.
#pragma once

#include "kernel_registry/compiler/runtime_libraries.hpp"
#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

/// Gives the body, the labels and any warnings. Throws CompileError.
compiler_protocol::Reply define(const compiler_protocol::DefineRequest& request,
                                const RuntimeLibraries& libraries);

compiler_protocol::Reply define(const compiler_protocol::RowsRequest& request,
                                const RuntimeLibraries& libraries);

}  // namespace kernelcast::compiler
