// LLVM IR as a kernel's source: reads it, and finds its entry.
#pragma once

#include <memory>
#include <string>

#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/signature.hpp"

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace kernelcast::compiler {

/// Reads text or bitcode, and removes what ties it to its producer's CPU or level of optimisation.
/// Throws a CompileError if it is damaged, from a newer LLVM or for another architecture.
std::unique_ptr<llvm::Module> read_ir(const compiler_protocol::SourceText& source,
                                      llvm::LLVMContext& context);

/// Reads bitcode as it is, and verifies it. Throws a CompileError, which calls it `what`, if it is
/// damaged or from a newer LLVM.
std::unique_ptr<llvm::Module> read_bitcode(ByteSpan bitcode, const std::string& what,
                                           llvm::LLVMContext& context);

struct IrEntry {
  std::string name;  ///< A label.
  Signature signature;
};

/// Finds the entry, reads its signature from the IR and the request's `shapes`, and adds the row
/// function. Throws a CompileError.
IrEntry plan_ir_entry(llvm::Module& module, const compiler_protocol::DefineRequest& request);

}  // namespace kernelcast::compiler
