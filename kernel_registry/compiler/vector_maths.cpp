#include "kernel_registry/compiler/vector_maths.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/VFABIDemangler.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace kernelcast::compiler {
namespace {

// LLVM's own table has few of the library's functions, and heeds neither the CPU nor a call's
// flags.

struct VectorUnit {
  llvm::Triple::ArchType architecture;
  const char* feature;
  char letter;  ///< In the names of its functions.
  unsigned width_bits;
};

// Wider vectors are left out: a function that prefers 256 bits would pass them in halves.
constexpr std::array<VectorUnit, 2> vector_units{{
    {llvm::Triple::x86_64, "+sse2", 'b', 128},
    {llvm::Triple::x86_64, "+avx2", 'd', 256},
}};

/// The C name of a function from doubles to a double, or from floats to a float. Else empty.
std::string maths_name_of(const llvm::Function& function) {
  const llvm::Type* const type = function.getReturnType();
  const auto is_same = [&](const llvm::Argument& argument) { return argument.getType() == type; };
  if (!function.isDeclaration() || !(type->isDoubleTy() || type->isFloatTy()) ||
      !std::ranges::all_of(function.args(), is_same)) {
    return {};
  }
  llvm::StringRef name = function.getName();
  if (!name.consume_front("llvm.")) return name.str();
  return name.split('.').first.str() + (type->isFloatTy() ? "f" : "");
}

/// Declares the vector forms of `scalar`, and describes them as a call's attribute does.
llvm::SmallVector<std::string> declare_variants(llvm::Function& scalar,
                                                const llvm::TargetMachine& machine,
                                                const LibrarySymbols& library) {
  llvm::SmallVector<std::string> variants;
  const std::string name = maths_name_of(scalar);
  if (name.empty()) return variants;
  llvm::Module& module = *scalar.getParent();
  for (const VectorUnit& unit : vector_units) {
    const unsigned lanes = unit.width_bits / scalar.getReturnType()->getScalarSizeInBits();
    const std::string form = fmt::format("N{}{}", lanes, std::string(scalar.arg_size(), 'v'));
    const std::string symbol = fmt::format("_ZGV{}{}_{}", unit.letter, form, name);
    if (unit.architecture != machine.getTargetTriple().getArch() ||
        !machine.getMCSubtargetInfo()->checkFeatures(unit.feature) || !library.may_define(symbol)) {
      continue;
    }
    if (module.getNamedValue(symbol) == nullptr) {
      llvm::Type* const vector = llvm::FixedVectorType::get(scalar.getReturnType(), lanes);
      const llvm::SmallVector<llvm::Type*> parameters(scalar.arg_size(), vector);
      auto* const function =
          llvm::Function::Create(llvm::FunctionType::get(vector, parameters, false),
                                 llvm::GlobalValue::ExternalLinkage, symbol, module);
      function->setDoesNotAccessMemory();
      function->setDoesNotThrow();
      function->setWillReturn();
      // Else it would be dropped before the vectoriser runs.
      llvm::appendToCompilerUsed(module, {function});
    }
    variants.push_back(fmt::format("_ZGV_LLVM_{}_{}({})", form, scalar.getName().str(), symbol));
  }
  return variants;
}

}  // namespace

void offer_vector_maths(llvm::Module& module, const llvm::TargetMachine& machine,
                        const LibrarySymbols& library) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* const call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr || call->getCalledFunction() == nullptr ||
          !llvm::isa<llvm::FPMathOperator>(call) || !call->hasApproxFunc()) {
        continue;
      }
      const auto variants = declare_variants(*call->getCalledFunction(), machine, library);
      if (!variants.empty()) llvm::VFABI::setVectorVariantNames(call, variants);
    }
  }
}

}  // namespace kernelcast::compiler
