#include "kernel_registry/compiler/kernel_sources.hpp"

#include <algorithm>
#include <set>

#include <clang/Basic/Builtins.h>
#include <fmt/core.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Operator.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/call_reader.hpp"
#include "kernel_registry/compiler/declarations.hpp"
#include "kernel_registry/compiler/entry_finder.hpp"
#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/ir_source.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/source_compiler.hpp"
#include "kernel_registry/compiler/source_linker.hpp"

namespace kernelcast::compiler {
namespace {

using compiler_protocol::DefineRequest;
using compiler_protocol::SourceText;
using Names = std::set<std::string>;

std::vector<std::string> files_of(const DefineRequest& request) {
  std::vector<std::string> files;
  files.reserve(request.sources.size());
  for (const SourceText& source : request.sources) files.push_back(source.file);
  return files;
}

/// What -ffast-math would have done to IR's producer.
void allow_fast_math(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.hasFnAttribute(llvm::Attribute::StrictFP)) continue;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::isa<llvm::FPMathOperator>(instruction)) instruction.setFast(true);
    }
  }
}

/// A private function loses its name, so nothing later can take it for the library's. That makes
/// Clang's marks needless, and they would keep the kernel from being inlined into its row loops.
void make_private(llvm::Module& module, const std::string& name) {
  llvm::Function* own = module.getFunction(name);
  if (own != nullptr && !own->isDeclaration()) own->setLinkage(llvm::GlobalValue::InternalLinkage);
  for (llvm::Function& function : module) function.removeFnAttr("no-builtin-" + name);
}

/// One reading of all the sources. Those that may need a wrapper stay paused until `finish`.
class Reading {
 public:
  Reading(const DefineRequest& request, const Names& not_builtin, ObservedFiles& observed,
          llvm::LLVMContext& context)
      : request_(request),
        finder_(files_of(request), request.entry, request.setup),
        units_(request.sources.size()) {
    for (std::size_t index = 0; index < units_.size(); ++index) {
      const SourceText& source = request.sources[index];
      if (source.language == Language::llvm) {
        add_ir(index, read_ir(source, context));
        continue;
      }
      auto& paused = units_[index].paused;
      paused = std::make_unique<SourceCompiler>(source, request, not_builtin, observed, context);
      paused->action().find_redefined_builtins(redefined_);
      if (!finder_.add(index, paused->syntax_tree())) units_[index].finish();
    }
  }

  /// The library functions that any source defines for itself.
  [[nodiscard]] const Names& redefined_builtins() const { return redefined_; }

  CompiledSources finish() && {
    CompiledSources compiled = wrap_entry();
    std::vector<SourceModule> modules;
    std::vector<std::string> warnings;
    for (std::size_t index = 0; index < units_.size(); ++index) {
      Unit& unit = units_[index];
      unit.finish();
      modules.push_back({request_.sources[index].file, std::move(unit.module)});
      if (!unit.warnings.empty()) warnings.push_back(std::move(unit.warnings));
    }
    llvm::append_range(warnings, disagreeing_declarations(modules));
    compiled.warnings.insert(compiled.warnings.begin(), warnings.begin(), warnings.end());
    compiled.module = link_sources(std::move(modules));
    return compiled;
  }

 private:
  struct Unit {
    void finish() {
      if (!paused) return;
      module = paused->finish();
      warnings = paused->warnings();
      paused.reset();
    }

    std::unique_ptr<SourceCompiler> paused;
    std::unique_ptr<llvm::Module> module;
    std::string warnings;
  };

  void add_ir(std::size_t index, std::unique_ptr<llvm::Module> module) {
    if (request_.requirements.fast_math) allow_fast_math(*module);
    finder_.add(index, *module);
    for (const llvm::Function& function : *module) {
      if (!function.isDeclarationForLinker() && !function.hasLocalLinkage() &&
          clang::Builtin::Context::isBuiltinFunc(function.getName())) {
        redefined_.insert(function.getName().str());
      }
    }
    units_[index].module = std::move(module);
  }

  KernelAction& action_of(const Candidate& candidate) {
    return units_[candidate.source].paused->action();
  }

  ParsedFunction parsed(const Candidate& candidate) {
    return {*candidate.function, action_of(candidate).parser()};
  }

  void refuse_setup_in_ir(std::size_t source) const {
    if (request_.setup.empty() || request_.sources[source].language != Language::llvm) return;
    throw CompileError(fmt::format(
        "{}: pointers in LLVM IR have no types, so with `setup` both the entry and the setup "
        "function must be C or C++; add functions in one of those that call them",
        request_.sources[source].file));
  }

  CompiledSources wrap_ir_entry(std::size_t source, const std::string& name) {
    refuse_setup_in_ir(source);
    DefineRequest narrowed = request_;
    narrowed.sources = {request_.sources[source]};
    narrowed.entry = name;
    IrEntry entry = plan_ir_entry(*units_[source].module, narrowed);
    if (request_.requirements.fast_math) {
      units_[source].module->getFunction(row_symbol)->addFnAttr(fast_math_mark, "true");
    }
    return {std::move(entry.name), std::move(entry.signature)};
  }

  CompiledSources wrap_entry() {
    if (units_.size() == 1 && request_.sources[0].language == Language::llvm) {
      return wrap_ir_entry(0, request_.entry);
    }
    const Candidate entry = finder_.entry();
    if (entry.function == nullptr) return wrap_ir_entry(entry.source, entry.name);
    CallPlan plan;
    if (request_.setup.empty()) {
      plan = read_call(parsed(entry), parse_shapes(request_.shapes));
    } else {
      const Candidate setup = finder_.setup();
      refuse_setup_in_ir(setup.source);
      CallPlans plans = read_calls(parsed(entry), parsed(setup), parse_shapes(request_.shapes));
      action_of(setup).add_wrapper(*setup.function, plans.setup, Purpose::setup);
      plan = std::move(plans.entry);
    }
    action_of(entry).add_wrapper(*entry.function, plan, Purpose::entry);
    return {.name = plan.prototype.name, .signature = plan.signature, .warnings = plan.warnings};
  }

  const DefineRequest& request_;
  EntryFinder finder_;
  std::vector<Unit> units_;
  Names redefined_;
};

}  // namespace

CompiledSources compile_sources(const DefineRequest& request, ObservedFiles& observed,
                                llvm::LLVMContext& context) {
  if (request.sources.empty()) throw CompileError("a kernel needs at least one source");
  auto reading = std::make_unique<Reading>(request, Names(), observed, context);
  const Names redefined = reading->redefined_builtins();
  if (!redefined.empty()) {
    reading.reset();
    reading = std::make_unique<Reading>(request, redefined, observed, context);
  }
  CompiledSources compiled = std::move(*reading).finish();
  for (const auto& name : redefined) make_private(*compiled.module, name);
  return compiled;
}

}  // namespace kernelcast::compiler
