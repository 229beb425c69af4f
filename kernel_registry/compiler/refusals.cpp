#include "kernel_registry/compiler/refusals.hpp"

#include <fmt/core.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {

void refuse_files_in_assembly(const llvm::Module& module) {
  const llvm::Regex directive(R"((^|[^a-z0-9_.])(\.incbin|\.include)([^a-z0-9_.]|$))",
                              llvm::Regex::IgnoreCase);
  const auto check = [&](llvm::StringRef assembly) {
    llvm::SmallVector<llvm::StringRef> groups;
    if (!directive.match(assembly, &groups)) return;
    throw CompileError(fmt::format(
        "a kernel's assembly can't use {}, since each worker would read its own file, which is no "
        "part of the ID; use #embed for data, or #include for code",
        groups[2].lower()));
  };
  check(module.getModuleInlineAsm());
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
      if (call == nullptr || !call->isInlineAsm()) continue;
      check(llvm::cast<llvm::InlineAsm>(call->getCalledOperand())->getAsmString());
    }
  }
}

void refuse_replaced_allocator(const llvm::Module& module) {
  // Every form but those of a class and those for placement.
  const llvm::Regex replaceable("^_Z(n[wa][mj]|d[la]Pv[mj]?)(St11align_val_t)?(RKSt9nothrow_t)?$");
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclarationForLinker() || !replaceable.match(value.getName())) continue;
    throw CompileError(fmt::format(
        "a kernel can't replace the global {}, since the C++ library would go on using its own; "
        "give a class its own operators, or a container an allocator",
        llvm::demangle(value.getName())));
  }
}

}  // namespace kernelcast::compiler
