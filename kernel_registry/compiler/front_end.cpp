#include "kernel_registry/compiler/front_end.hpp"

#include <fmt/format.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/LLVMContext.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/canonical.hpp"
#include "kernel_registry/compiler/entry_code.hpp"
#include "kernel_registry/compiler/source_compiler.hpp"
#include "kernel_registry/compiler/target.hpp"
#include "kernel_registry/definition.hpp"

namespace kernelcast::compiler {
namespace {

/// These symbols are how Clang's code asks which CPU it is on.
void refuse_cpu_dispatch(const std::string& symbol, const std::string& kernel) {
  if (!symbol.starts_with("__cpu_") && !symbol.ends_with("_cpu_features") &&
      symbol != "__init_cpu_features_resolver") {
    return;
  }
  throw CompileError(fmt::format(
      "{}: a kernel can't choose code by CPU as it runs, as target_clones, __builtin_cpu_supports "
      "and __builtin_cpu_is do; remove them, since each worker compiles for its own CPU",
      kernel));
}

/// Returns whether the module calls the C++ library. Throws for a symbol that nothing defines.
bool check_symbols(const llvm::Module& module, const RuntimeLibraries& libraries,
                   const std::string& kernel) {
  bool uses_cpp = false;
  std::vector<std::string> missing;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclarationForLinker() || value.getName().starts_with("llvm.")) continue;
    const std::string name = llvm::GlobalValue::dropLLVMManglingEscape(value.getName()).str();
    if (is_supplied_by_back_end(name) || libraries.c_defines(name)) continue;
    // What assembly defines is left for the linker to check.
    const bool in_assembly = llvm::StringRef(module.getModuleInlineAsm()).contains(name);
    if (libraries.cpp_defines(name)) {
      uses_cpp = true;
    } else if (!value.hasExternalWeakLinkage() && !in_assembly) {
      refuse_cpu_dispatch(name, kernel);
      missing.push_back(llvm::demangle(name));
    }
  }
  if (missing.empty()) return uses_cpp;
  throw CompileError(
      fmt::format("{}: undefined symbol{} {}; a kernel can use only what its source defines, and "
                  "the C and C++ standard libraries",
                  kernel, missing.size() > 1 ? "s" : "", fmt::join(missing, ", ")));
}

/// Keeps a signature that no worker would accept from becoming a definition.
void check_readable(const Bytes& body, const std::string& kernel) {
  try {
    unpack_body(body);
  } catch (const FormatError& error) {
    throw CompileError(fmt::format("{}: {}", kernel, error.what()));
  }
}

}  // namespace

compiler_protocol::Reply define(const compiler_protocol::DefineRequest& request,
                                const RuntimeLibraries& libraries) {
  llvm::LLVMContext context;
  CompiledSource source = compile_source(request, context);
  const std::string& name = source.plan.prototype.name;
  const auto texts = canonicalise(*source.module, libraries);
  const bool uses_cpp = check_symbols(*source.module, libraries, name);
  const Bytes body = pack_body({.triple = host_triple(),
                                .llvm_version = LLVM_VERSION_STRING,
                                .cpp_library = uses_cpp ? cpp_library : "",
                                .abi_version = abi::version,
                                .signature = source.plan.signature,
                                .bitcode = canonical_bitcode(*source.module)});
  check_readable(body, name);
  return {.product = body,
          .labels = pack_labels(name, source.plan.signature, texts),
          .warnings = std::move(source.warnings)};
}

}  // namespace kernelcast::compiler
