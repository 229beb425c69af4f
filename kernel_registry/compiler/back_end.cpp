#include "kernel_registry/compiler/back_end.hpp"

#include <fmt/core.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/VersionTuple.h>
#include <llvm/Target/TargetMachine.h>

#include "kernel_registry/abi.hpp"
#include "kernel_registry/compiler/entry_code.hpp"
#include "kernel_registry/compiler/linker.hpp"
#include "kernel_registry/compiler/passes.hpp"
#include "kernel_registry/compiler/target.hpp"
#include "kernel_registry/definition.hpp"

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
  if (!body.options.empty()) {
    throw CompileError(fmt::format(
        "the kernel was defined with the option {}, which this host's Kernelcast doesn't have",
        body.options.begin()->first));
  }
}

/// Without a handler, LLVM ends the process on an error such as bad inline assembly.
void collect_error(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  stream << '\n';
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
  const auto machine = machine_for(request.cpu);

  std::string errors;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(collect_error, &errors);
  const auto module = read_module(body.bitcode, context);
  module->setDataLayout(machine->createDataLayout());
  add_entry_code(*module, body.signature);
  specialise(*module, *machine);
  run_passes(*module, "default<O3>", machine.get());
  const auto object = emit_object(*module, *machine);
  if (!errors.empty()) throw CompileError(llvm::StringRef(errors).rtrim().str());
  return link_shared_object(bytes_of({object.data(), object.size()}),
                            libraries.paths(!body.cpp_library.empty()));
}

}  // namespace kernelcast::compiler
