// Makes a new definition from a kernel and what some of its parameters are fixed to.
//
// Binding rewrites and links, and leaves all optimising to the worker. That is why binding in steps
// gives the same bytes as binding at once.
#pragma once

#include "kernel_registry/compiler_protocol.hpp"

namespace kernelcast::compiler {

/// Throws a CompileError that names the kernel and the parameter, or a FormatError.
compiler_protocol::Reply bind(const compiler_protocol::BindRequest& request);

}  // namespace kernelcast::compiler
