#include "kernel_registry/compiler/bind.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/assertions.hpp"
#include "kernel_registry/compiler/bind_adapter.hpp"
#include "kernel_registry/compiler/bind_constants.hpp"
#include "kernel_registry/compiler/bind_parts.hpp"
#include "kernel_registry/compiler/bind_signature.hpp"
#include "kernel_registry/compiler/canonical.hpp"
#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/ir_source.hpp"
#include "kernel_registry/compiler/row_function.hpp"

namespace kernelcast::compiler {
namespace {

using Argument = compiler_protocol::BindRequest::Argument;

/// A definition with its code read.
struct OpenKernel {
  Definition definition;
  DefinitionBody body;
  std::unique_ptr<llvm::Module> module;

  OpenKernel(Definition kernel, llvm::LLVMContext& context)
      : definition(std::move(kernel)), body(unpack_body(definition.packed.body)) {
    if (body.abi_version != abi::version) {
      throw CompileError(fmt::format(
          "{} was defined for ABI version {}, but this release has version {}; compile it again",
          definition.name, body.abi_version, abi::version));
    }
    module = read_bitcode(body.bitcode.span(), definition.name, context);
    const llvm::Function* setup = module->getFunction(setup_symbol);
    if (!fits_signature(module->getFunction(row_symbol), body.signature) ||
        (setup != nullptr && !fits_signature(setup, body.signature))) {
      throw CompileError(fmt::format("the code of {} doesn't fit its signature", definition.name));
    }
  }
};

void check_complete(const Parameter& pointer, const Definition& callee) {
  std::vector<std::string> names;
  for (const Port& port : unbound_of(callee.signature)) names.push_back(port.name);
  if (names.empty()) return;
  throw CompileError(fmt::format("{} can't be bound to {}, whose own {} must be bound first",
                                 pointer.name, callee.name, fmt::join(names, " and ")));
}

void merge_needs(DefinitionBody& body, const OpenKernel& callee) {
  const auto refuse = [&](std::string_view need, const std::string& theirs,
                          const std::string& ours) {
    throw CompileError(fmt::format("{} was defined for {}{}, but its caller for {}",
                                   callee.definition.name, need, theirs, ours));
  };
  if (callee.body.triple != body.triple) refuse("", callee.body.triple, body.triple);
  if (body.cpp_library.empty()) body.cpp_library = callee.body.cpp_library;
  if (!callee.body.cpp_library.empty() && callee.body.cpp_library != body.cpp_library) {
    refuse("the C++ library ", callee.body.cpp_library, body.cpp_library);
  }

  Requirements all = Requirements::from_options(body.options);
  const Requirements added = Requirements::from_options(callee.body.options);
  for (const std::string& library : added.libraries) {
    if (!llvm::is_contained(all.libraries, library)) all.libraries.push_back(library);
  }
  // This only lets the worker use vector maths. Each instruction's own flags say what may change.
  all.fast_math = all.fast_math || added.fast_math;
  all.openmp = all.openmp || added.openmp;
  all.debug = all.debug || added.debug;
  // The names of an architecture's levels sort as the levels do.
  all.min_cpu = std::max(all.min_cpu, added.min_cpu);
  body.options = all.to_options();
}

/// Whether the kernel's own code was defined with `fast_math`. Its options can't tell, since
/// they also stand for the kernels that are bound to it.
bool is_fast(const llvm::Module& module) {
  return module.getFunction(row_symbol)->hasFnAttribute(fast_math_mark);
}

bool uses_floating_point(const llvm::Module& module) {
  const auto is_floating = [](const llvm::Value* value) {
    return value->getType()->isFPOrFPVectorTy();
  };
  return llvm::any_of(module, [&](const llvm::Function& function) {
    return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction& instruction) {
      return llvm::any_of(instruction.operand_values(), is_floating);
    });
  });
}

/// Within one function, the optimiser takes a fast instruction's freedoms to its strict neighbours.
void keep_out_of_line(llvm::Function& adapter) {
  adapter.removeFnAttr(llvm::Attribute::AlwaysInline);
  adapter.addFnAttr(llvm::Attribute::NoInline);
}

compiler_protocol::Reply bind_to(Definition definition, std::vector<Argument> arguments) {
  std::ranges::sort(arguments, {}, &Argument::slot);
  const BoundSignature bound = bind_signature(definition.signature, arguments);
  llvm::LLVMContext context;
  OpenKernel kernel(std::move(definition), context);
  llvm::Module& module = *kernel.module;
  std::vector<std::string> texts = renumber_assertions(module, kernel.definition.texts);

  renumber_emitted_slots(module, bound.fates);

  Parts parts(module, bound.fates.size());
  for (const Argument& argument : arguments) {
    if (argument.callee_body.empty()) continue;
    const Parameter& pointer = kernel.definition.signature.parameters[argument.slot];
    OpenKernel callee(unpack_definition({argument.callee_body, argument.callee_labels}), context);
    check_complete(pointer, callee.definition);
    merge_needs(kernel.body, callee);
    const bool mixes_maths =
        is_fast(module) != is_fast(*callee.module) && uses_floating_point(*callee.module);
    const std::string adapter = callee_symbol(argument.slot);
    add_adapter(*callee.module, adapter, pointer, callee.definition);
    if (mixes_maths) keep_out_of_line(*callee.module->getFunction(adapter));
    const auto added = renumber_assertions(*callee.module, callee.definition.texts, texts.size());
    texts.insert(texts.end(), added.begin(), added.end());
    parts.add(argument.slot, std::move(callee.module));
  }
  fill_bound_inouts(*module.getFunction(row_symbol), bound.fates);
  drop_bound_slots(*module.getFunction(row_symbol), bound.fates);
  parts.finish(bound.fates);
  texts = restore_canonical_order(module, texts);

  kernel.body.llvm_version = LLVM_VERSION_STRING;
  kernel.body.signature = bound.signature;
  kernel.body.bitcode = canonical_bitcode(module);
  return {.product = pack_body(kernel.body),
          .labels = pack_labels(kernel.definition.name, bound.signature, texts)};
}

}  // namespace

compiler_protocol::Reply bind(const compiler_protocol::BindRequest& request) {
  const Definition kernel = unpack_definition({request.body, request.labels});
  if (request.arguments.empty()) return {.product = request.body, .labels = request.labels};
  try {
    return bind_to(kernel, request.arguments);
  } catch (const CompileError& error) {
    throw CompileError(fmt::format("{}: {}", kernel.name, error.what()));
  }
}

}  // namespace kernelcast::compiler
