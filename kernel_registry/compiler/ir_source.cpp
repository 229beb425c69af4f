#include "kernel_registry/compiler/ir_source.hpp"

#include <fmt/core.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/TargetParser/Triple.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/canonical.hpp"
#include "kernel_registry/compiler/target.hpp"

namespace kernelcast::compiler {
namespace {

/// LLVM reads what older releases wrote, but may misread a newer one's without noticing.
void check_producer(llvm::StringRef producer, const std::string& what) {
  unsigned major = 0;
  if (!producer.consume_front("LLVM")) return;
  if (llvm::StringRef(producer).consumeInteger(10, major) || major <= LLVM_VERSION_MAJOR) return;
  throw CompileError(fmt::format(
      "{} is bitcode from LLVM {}, but Kernelcast has the older LLVM {}; make it with a compiler "
      "that is built on LLVM {} or earlier",
      what, producer.str(), LLVM_VERSION_STRING, LLVM_VERSION_MAJOR));
}

void verify(const llvm::Module& module, const std::string& what) {
  std::string problem;
  llvm::raw_string_ostream problems(problem);
  if (!llvm::verifyModule(module, &problems)) return;
  throw CompileError(
      fmt::format("{} is not valid LLVM IR: {}", what, llvm::StringRef(problem).rtrim().str()));
}

std::unique_ptr<llvm::Module> read_text(const std::string& text, const std::string& what,
                                        llvm::LLVMContext& context) {
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseAssembly({text, what}, diagnostic, context);
  if (!module) {
    std::string report;
    llvm::raw_string_ostream stream(report);
    diagnostic.print(nullptr, stream, false);
    throw CompileError(fmt::format("{}LLVM {} can't read this as IR", report, LLVM_VERSION_STRING));
  }
  verify(*module, what);
  return module;
}

/// IR that names no target is taken to be for this host.
void check_target(const llvm::Module& module, const std::string& what) {
  const llvm::Triple host(host_triple());
  const llvm::Triple theirs(module.getTargetTriple().normalize());
  if (module.getTargetTriple().empty() ||
      (theirs.getArch() == host.getArch() && theirs.isX32() == host.isX32() &&
       (theirs.getOS() == host.getOS() || theirs.getOS() == llvm::Triple::UnknownOS))) {
    return;
  }
  throw CompileError(fmt::format("{0} is for {1}, but this host is {2}; compile it for {2}", what,
                                 module.getTargetTriple().str(), host.str()));
}

/// The others say how the producer would have linked, which is now the worker's business.
void keep_only_debug_flags(llvm::Module& module) {
  llvm::SmallVector<llvm::Module::ModuleFlagEntry> flags;
  module.getModuleFlagsMetadata(flags);
  if (auto* list = module.getModuleFlagsMetadata()) list->eraseFromParent();
  for (const auto& flag : flags) {
    if (is_debug_flag(flag.Key->getString())) {
      module.addModuleFlag(flag.Behavior, flag.Key->getString(), flag.Val);
    }
  }
}

/// A kernel becomes a shared object, whatever its producer had in mind.
void make_position_independent(llvm::Module& module) {
  for (llvm::GlobalValue& value : module.global_values()) {
    if (value.isDeclarationForLinker() && value.hasDefaultVisibility()) value.setDSOLocal(false);
    if (value.isThreadLocal()) value.setThreadLocalMode(llvm::GlobalValue::GeneralDynamicTLSModel);
  }
}

void release_from_producer(llvm::Function& function) {
  // `noinline` must come with `optnone`, so there it says nothing of the source's wishes.
  if (function.hasOptNone()) function.removeFnAttr(llvm::Attribute::NoInline);
  function.removeFnAttr(llvm::Attribute::OptimizeNone);
  for (const char* name : {"target-cpu", "tune-cpu", "target-features", "frame-pointer"}) {
    function.removeFnAttr(name);
  }
  // The alternative is a function in the producer's own runtime.
  if (function.hasFnAttribute("probe-stack")) function.addFnAttr("probe-stack", "inline-asm");
}

/// Inlining names its alias scopes after functions and parameters, which must not reach the ID.
void unname_alias_scopes(llvm::Function& function) {
  const auto unname = [](llvm::MDNode& node) {
    const unsigned last = node.getNumOperands() - 1;
    if (node.isDistinct() && last > 0 && llvm::isa<llvm::MDString>(node.getOperand(last))) {
      node.replaceOperandWith(last, llvm::MDString::get(node.getContext(), ""));
    }
  };
  for (const llvm::Instruction& instruction : llvm::instructions(function)) {
    for (const auto kind : {llvm::LLVMContext::MD_alias_scope, llvm::LLVMContext::MD_noalias}) {
      const llvm::MDNode* scopes = instruction.getMetadata(kind);
      if (scopes == nullptr) continue;
      for (llvm::Metadata* operand : scopes->operands()) {
        auto& scope = *llvm::cast<llvm::MDNode>(operand);
        unname(scope);
        unname(*llvm::cast<llvm::MDNode>(scope.getOperand(1)));
      }
    }
  }
}

}  // namespace

std::unique_ptr<llvm::Module> read_bitcode(ByteSpan bitcode, const std::string& what,
                                           llvm::LLVMContext& context) {
  const auto damaged = [&](llvm::Error error) {
    return CompileError(fmt::format("{} is damaged, or is not LLVM bitcode ({}); compile it again",
                                    what, llvm::toString(std::move(error))));
  };
  const Buffer aligned(bitcode);
  const llvm::MemoryBufferRef buffer(text_of(aligned.span()), what);
  auto producer = llvm::getBitcodeProducerString(buffer);
  if (!producer) throw damaged(producer.takeError());
  check_producer(*producer, what);
  auto module = llvm::parseBitcodeFile(buffer, context);
  if (!module) throw damaged(module.takeError());
  verify(**module, what);
  return std::move(*module);
}

std::unique_ptr<llvm::Module> read_ir(const compiler_protocol::SourceText& source,
                                      llvm::LLVMContext& context) {
  const std::string what = source.file.empty() ? "the source" : source.file;
  const bool binary = source.code.starts_with("BC") || source.file.ends_with(".bc") ||
                      source.code.find('\0') != std::string::npos;
  context.setDiscardValueNames(false);
  auto module = binary ? read_bitcode(bytes_of(source.code), what, context)
                       : read_text(source.code, what, context);
  check_target(*module, what);
  module->setTargetTriple(llvm::Triple(host_triple()));
  module->setDataLayout(module->getTargetTriple().computeDataLayout());
  keep_only_debug_flags(*module);
  make_position_independent(*module);
  for (llvm::Function& function : *module) {
    release_from_producer(function);
    unname_alias_scopes(function);
  }
  return module;
}

}  // namespace kernelcast::compiler
