#include "kernel_registry/compiler/target.hpp"

#include <algorithm>
#include <vector>

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

llvm::SmallVector<llvm::StringRef> features_of(const llvm::Function& function) {
  llvm::SmallVector<llvm::StringRef> features;
  function.getFnAttribute("target-features").getValueAsString().split(features, ',', -1, false);
  return features;
}

std::string host_features() {
  std::vector<std::string> features;
  for (const auto& [name, present] : llvm::sys::getHostCPUFeatures()) {
    features.push_back((present ? "+" : "-") + name.str());
  }
  // Those that are absent come last, so that nothing present can imply them.
  std::ranges::sort(features);
  return llvm::join(features, ",");
}

}  // namespace

void initialise_host_target() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
}

std::string host_triple() {
  llvm::Triple triple(llvm::Triple::normalize(llvm::sys::getProcessTriple()));
  triple.setVendor(triple.isX86() ? llvm::Triple::PC : llvm::Triple::UnknownVendor);
  return triple.str();
}

void make_portable(llvm::Module& module) {
  module.setTargetTriple(llvm::Triple(host_triple()));
  const auto baseline = features_of(*module.getFunction(row_symbol));
  for (llvm::Function& function : module) {
    auto features = features_of(function);
    llvm::erase_if(features, [&](auto feature) { return llvm::is_contained(baseline, feature); });
    for (const char* name : {"target-cpu", "tune-cpu", "target-features"}) {
      function.removeFnAttr(name);
    }
    if (!features.empty()) function.addFnAttr("target-features", llvm::join(features, ","));
  }
}

std::unique_ptr<llvm::TargetMachine> machine_for(const std::string& cpu) {
  const llvm::Triple triple(host_triple());
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) throw CompileError(problem);
  if (!cpu.empty()) {
    const std::unique_ptr<llvm::MCSubtargetInfo> any(target->createMCSubtargetInfo(triple, "", ""));
    if (!any->isCPUStringValid(cpu)) {
      throw CompileError(fmt::format("{} is not a CPU level of {}", cpu, triple.str()));
    }
  }
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  options.TrapUnreachable = true;
  options.UseInitArray = true;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, cpu.empty() ? llvm::sys::getHostCPUName() : cpu, cpu.empty() ? host_features() : "",
      options, llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

void specialise(llvm::Module& module, const llvm::TargetMachine& machine) {
  for (llvm::Function& function : module) {
    if (function.isIntrinsic()) continue;
    auto features = features_of(function);
    if (!machine.getTargetFeatureString().empty()) {
      features.insert(features.begin(), machine.getTargetFeatureString());
    }
    function.addFnAttr("target-features", llvm::join(features, ","));
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    // Clang marks the kernel's functions so, and they are inlined only into others like them.
    if (!function.isDeclaration()) function.addFnAttr(llvm::Attribute::NullPointerIsValid);
    // As Clang does: the baseline's own tuning is for the first CPU that had it.
    const bool baseline = machine.getTargetCPU() == "x86-64";
    function.addFnAttr("tune-cpu", baseline ? "generic" : machine.getTargetCPU());
  }
}

}  // namespace kernelcast::compiler
