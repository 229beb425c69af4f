// Reads the modules of a front end that writes the row function itself.
#pragma once

#include "kernel_registry/compiler/kernel_sources.hpp"

namespace kernelcast::compiler {

/// Throws a CompileError, or a FormatError for the signature.
CompiledSources link_rows(const compiler_protocol::RowsRequest& request,
                          llvm::LLVMContext& context);

}  // namespace kernelcast::compiler
