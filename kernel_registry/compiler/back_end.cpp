#include "kernel_registry/compiler/back_end.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/VersionTuple.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/collected_errors.hpp"
#include "kernel_registry/compiler/debug_build.hpp"
#include "kernel_registry/compiler/entry_code.hpp"
#include "kernel_registry/compiler/linker.hpp"
#include "kernel_registry/compiler/passes.hpp"
#include "kernel_registry/compiler/refusals.hpp"
#include "kernel_registry/compiler/target.hpp"
#include "kernel_registry/compiler/vector_maths.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "kernel_registry/libraries.hpp"

namespace kernelcast::compiler {
namespace {

void check_requirements(const DefinitionBody& body) {
  if (body.triple != host_triple()) {
    throw CompileError(fmt::format("the kernel was defined for {}, but this host is {}",
                                   body.triple, host_triple()));
  }
  if (body.abi_version != abi::version) {
    throw CompileError(fmt::format(
        "the kernel was defined for ABI version {}, but this host has version {}; compile it again",
        body.abi_version, abi::version));
  }
  llvm::VersionTuple writer;
  if (writer.tryParse(llvm::StringRef(body.llvm_version).take_while([](char letter) {
        return letter >= '0' && letter <= '9';
      })) ||
      writer.getMajor() > LLVM_VERSION_MAJOR) {
    throw CompileError(
        fmt::format("the kernel was defined with LLVM {}, but this host has the older LLVM {}",
                    body.llvm_version, LLVM_VERSION_STRING));
  }
  if (!body.cpp_library.empty() && body.cpp_library != cpp_library) {
    throw CompileError(fmt::format("the kernel needs the C++ library {}, but this host has {}",
                                   body.cpp_library, cpp_library));
  }
  const std::vector<Port> unbound = unbound_of(body.signature);
  if (!unbound.empty()) {
    throw CompileError(fmt::format(
        "the kernel can't run until its parameter {} is bound: a function pointer or an input of "
        "its setup gets its value from bind",
        unbound.front().slot + 1));
  }
}

/// `cpu` is the level that the build is for, or empty for the host's own CPU.
void check_cpu_level(const std::string& needed, const std::string& cpu) {
  if (needed.empty()) return;
  const HostCpu host = HostCpu::detect();
  const std::vector<std::string> levels = host.levels();
  const auto lowest = std::ranges::find(levels, needed);
  if (std::find(levels.begin(), lowest, cpu) != lowest) {
    throw CompileError(fmt::format(
        "the kernel needs the CPU level {}, but this worker compiles for {}", needed, cpu));
  }
  if (lowest == levels.end()) {
    throw CompileError(fmt::format("the kernel needs the CPU level {}, but this host's CPU is {}",
                                   needed, levels.empty() ? host.architecture : levels.back()));
  }
}

/// A source can't ask which CPU it is on, so any function with a `target` attribute may run.
void check_cpu_features(const llvm::Module& module) {
  const auto host = llvm::sys::getHostCPUFeatures();
  std::set<std::string> missing;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    const llvm::StringRef features = function.getFnAttribute("target-features").getValueAsString();
    for (llvm::StringRef feature : llvm::split(features, ',')) {
      if (feature.consume_front("+") && host.contains(feature) && !host.lookup(feature)) {
        missing.insert(feature.str());
      }
    }
  }
  if (missing.empty()) return;
  throw CompileError(
      fmt::format("a `target` attribute in the kernel needs {}, which this host's CPU lacks",
                  fmt::join(missing, ", ")));
}

/// Allows what the code's flags ask for. Nothing sets the process's floating-point mode, which
/// strict kernels share.
void allow_fast_math(llvm::Module& module, llvm::TargetMachine& machine) {
  machine.Options.AllowFPOpFusion = llvm::FPOpFusion::Standard;
  LibrarySymbols symbols;
  for (const Library& library : find_libraries({.fast_math = true})) symbols.add(library.path);
  offer_vector_maths(module, machine, symbols);
}

std::unique_ptr<llvm::Module> read_module(const Bytes& bitcode, llvm::LLVMContext& context) {
  const Buffer aligned(bitcode.span());
  auto module = llvm::parseBitcodeFile({text_of(aligned.span()), "kernel"}, context);
  std::string problem = llvm::toString(module.takeError());
  llvm::raw_string_ostream problems(problem);
  if (!module || llvm::verifyModule(**module, &problems)) {
    throw CompileError("the definition's bitcode is damaged: " + problem);
  }
  return std::move(*module);
}

llvm::SmallVector<char, 0> emit_object(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::SmallVector<char, 0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  passes.add(new llvm::TargetLibraryInfoWrapperPass(module.getTargetTriple()));
  if (machine.addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile)) {
    throw CompileError("LLVM can't write object files for " + host_triple());
  }
  passes.run(module);
  return object;
}

}  // namespace

Bytes build(const compiler_protocol::BuildRequest& request, const RuntimeLibraries& libraries) {
  const DefinitionBody body = unpack_body(request.body);
  check_requirements(body);
  const auto requirements = Requirements::from_options(body.options);
  const auto machine = machine_for(request.cpu);
  check_cpu_level(requirements.min_cpu, request.cpu);
  const std::vector<Library> named = find_libraries(requirements);

  llvm::LLVMContext context;
  CollectedErrors errors(context);  // Such as those of inline assembly.
  const auto module = read_module(body.bitcode, context);
  refuse_files_in_assembly(*module);
  check_cpu_features(*module);
  module->setDataLayout(machine->createDataLayout());
  add_entry_code(*module, body.signature);
  specialise(*module, *machine);
  if (requirements.fast_math) allow_fast_math(*module, *machine);
  if (requirements.debug) prepare_for_crashes(*module);
  // O3 moves a function's loads into its callers, and gives them the callers' lines.
  run_passes(*module, requirements.debug ? "default<O2>" : "default<O3>", machine.get());
  const auto object = emit_object(*module, *machine);
  if (!errors.empty()) throw CompileError(llvm::StringRef(errors.text()).rtrim().str());
  const Bytes linked = link_shared_object(bytes_of({object.data(), object.size()}), named,
                                          libraries.paths(!body.cpp_library.empty()));
  return requirements.debug ? with_line_table(linked) : linked;
}

}  // namespace kernelcast::compiler
