#include "kernel_registry/compiler/source_linker.hpp"

#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Linker/Linker.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/collected_errors.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

constexpr std::size_t max_listed = 10;

void refuse_duplicates(const std::vector<SourceModule>& sources) {
  std::map<std::string, std::vector<std::string>> definers;
  for (const auto& [file, module] : sources) {
    for (const llvm::GlobalValue& value : module->global_values()) {
      if (value.hasExternalLinkage() && !value.isDeclaration()) {
        definers[value.getName().str()].push_back(file);
      }
    }
  }
  std::vector<std::string> problems;
  for (const auto& [symbol, files] : definers) {
    if (files.size() == 1 || problems.size() == max_listed) continue;
    problems.push_back(
        fmt::format("{} is defined in {}", llvm::demangle(symbol), fmt::join(files, " and in ")));
  }
  if (problems.empty()) return;
  throw CompileError(
      fmt::format("duplicate symbol{}: {}; keep one definition, or make them `static`",
                  problems.size() > 1 ? "s" : "", fmt::join(problems, "; ")));
}

/// Constructors run in the order of their files, and the first of two weak definitions wins.
bool place_matters(const llvm::Module& module) {
  return llvm::any_of(module.global_values(), [](const llvm::GlobalValue& value) {
    return value.hasWeakAnyLinkage() || value.getName() == "llvm.global_ctors" ||
           value.getName() == "llvm.global_dtors";
  });
}

/// The first declaration or inline definition of a function is the one that is kept, and two files'
/// may differ in ways that don't matter.
void put_in_order(std::vector<SourceModule>& sources) {
  std::multimap<std::tuple<bool, bool, std::string>, SourceModule> ordered;
  for (SourceModule& source : sources) {
    const bool movable = !place_matters(*source.module);
    const bool has_entry = source.module->getFunction(row_symbol) != nullptr;
    auto place = std::tuple(movable, movable && !has_entry, movable ? source.file : "");
    ordered.emplace(std::move(place), std::move(source));
  }
  sources.clear();
  for (auto& [place, source] : ordered) sources.push_back(std::move(source));
}

}  // namespace

std::unique_ptr<llvm::Module> link_sources(std::vector<SourceModule> sources) {
  if (sources.size() == 1) return std::move(sources.front().module);
  refuse_duplicates(sources);
  put_in_order(sources);

  llvm::LLVMContext& context = sources.front().module->getContext();
  // Clang turns this on, and under it the names in linked IR would escape being stripped.
  context.setDiscardValueNames(false);
  CollectedErrors errors(context);
  // Into an empty module, so that equal struct types merge whichever file they are in.
  auto whole = std::make_unique<llvm::Module>("kernel", context);
  llvm::Linker linker(*whole);
  for (auto& [file, module] : sources) {
    if (linker.linkInModule(std::move(module))) {
      throw CompileError(
          fmt::format("can't link {} with the other sources: {}", file, errors.text()));
    }
  }
  return whole;
}

}  // namespace kernelcast::compiler
