#include "kernel_registry/compiler/front_end.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/canonical.hpp"
#include "kernel_registry/compiler/entry_code.hpp"
#include "kernel_registry/compiler/kernel_sources.hpp"
#include "kernel_registry/compiler/observed_files.hpp"
#include "kernel_registry/compiler/refusals.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/row_modules.hpp"
#include "kernel_registry/compiler/target.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/limits.hpp"

namespace kernelcast::compiler {
namespace {

/// LLVM also knows CPUs by their makers' names, but workers are matched by level alone.
void check_level(const std::string& level) {
  llvm::SmallVector<llvm::StringRef> levels;
  if (llvm::Triple(host_triple()).isX86()) llvm::X86::fillValidCPUArchList(levels, true);
  llvm::erase_if(levels, [](llvm::StringRef name) { return !name.starts_with("x86-64"); });
  if (llvm::is_contained(levels, level)) return;
  throw CompileError(fmt::format("`min_cpu` is \"{}\", which is not a CPU level; {} has {}", level,
                                 host_triple(),
                                 levels.empty() ? "none" : llvm::join(levels, ", ")));
}

void check_requirements(const Requirements& requirements) {
  if (!requirements.min_cpu.empty()) check_level(requirements.min_cpu);
  for (const std::string& name : requirements.libraries) {
    if (!name.empty() && name.find_first_of(std::string_view("\n\0", 2)) == std::string::npos)
      continue;
    throw CompileError(
        "a name in `libraries` is empty or holds a newline or a NUL; give each library as a name, "
        "such as \"gsl\", or an absolute path");
  }
}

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
                   const Requirements& requirements, const std::string& kernel) {
  const LibrarySymbols named = RuntimeLibraries::symbols_for(requirements);
  bool uses_cpp = false;
  std::vector<std::string> missing;
  for (const llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclarationForLinker() || value.getName().starts_with("llvm.")) continue;
    const std::string name = llvm::GlobalValue::dropLLVMManglingEscape(value.getName()).str();
    if (is_supplied_by_back_end(name) || libraries.c_defines(name)) continue;
    if (name.starts_with(callee_prefix)) continue;
    // What assembly defines is left for the linker to check.
    const bool in_assembly = llvm::StringRef(module.getModuleInlineAsm()).contains(name);
    if (libraries.cpp_defines(name)) {
      uses_cpp = true;
    } else if (!value.hasExternalWeakLinkage() && !in_assembly) {
      refuse_cpu_dispatch(name, kernel);
      if (!named.may_define(name)) missing.push_back(llvm::demangle(name));
    }
  }
  if (missing.empty()) return uses_cpp;
  throw CompileError(fmt::format(
      "{}: undefined symbol{} {}; beyond the C and C++ standard libraries, a kernel can use only "
      "what its sources and `libraries` define: add the file (--source) or the library (-l)",
      kernel, missing.size() > 1 ? "s" : "", fmt::join(missing, ", ")));
}

void check_static_size(const llvm::Module& module, const std::string& kernel) {
  std::uint64_t total_bytes = 0;
  for (const llvm::GlobalVariable& variable : module.globals()) {
    if (variable.isDeclaration()) continue;
    total_bytes += module.getDataLayout().getTypeAllocSize(variable.getValueType());
    if (total_bytes <= max_static_bytes) continue;
    throw LimitError(
        fmt::format("{}: its static variables take at least {} bytes; the limit is {}. Allocate "
                    "them as it runs",
                    kernel, total_bytes, max_static_bytes));
  }
}

/// Keeps a signature that no worker would accept from becoming a definition.
void check_readable(const Bytes& body, const std::string& kernel) {
  try {
    unpack_body(body);
  } catch (const LimitError& error) {
    throw LimitError(fmt::format("{}: {}", kernel, error.what()));
  } catch (const FormatError& error) {
    throw CompileError(fmt::format("{}: {}", kernel, error.what()));
  }
}

compiler_protocol::Reply definition_of(const CompiledSources& source,
                                       const Requirements& requirements,
                                       const RuntimeLibraries& libraries) {
  refuse_replaced_allocator(*source.module);
  const auto texts = canonicalise(*source.module, libraries, requirements.debug);
  check_static_size(*source.module, source.name);
  refuse_files_in_assembly(*source.module);
  const bool uses_cpp = check_symbols(*source.module, libraries, requirements, source.name);
  const Bytes body = pack_body({.triple = host_triple(),
                                .llvm_version = LLVM_VERSION_STRING,
                                .cpp_library = uses_cpp ? cpp_library : "",
                                .abi_version = abi::version,
                                .options = requirements.to_options(),
                                .signature = source.signature,
                                .bitcode = canonical_bitcode(*source.module)});
  check_readable(body, source.name);
  return {.product = body,
          .labels = pack_labels(source.name, source.signature, texts),
          .warnings = llvm::join(source.warnings, "\n")};
}

}  // namespace

compiler_protocol::Reply define(const compiler_protocol::DefineRequest& request,
                                const RuntimeLibraries& libraries) {
  check_requirements(request.requirements);
  llvm::LLVMContext context;
  ObservedFiles observed;
  auto reply =
      definition_of(compile_sources(request, observed, context), request.requirements, libraries);
  reply.observations = observed.pack();
  return reply;
}

compiler_protocol::Reply define(const compiler_protocol::RowsRequest& request,
                                const RuntimeLibraries& libraries) {
  check_requirements(request.requirements);
  llvm::LLVMContext context;
  return definition_of(link_rows(request, context), request.requirements, libraries);
}

}  // namespace kernelcast::compiler
