#include "kernel_registry/compiler/row_modules.hpp"

#include <fmt/core.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/ir_source.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/source_linker.hpp"
#include "kernel_registry/signature_codec.hpp"

namespace kernelcast::compiler {
namespace {

/// Gives the functions the marks that Clang gives its own, and that the back end goes by.
void mark_functions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    // An error unwinds through them.
    function.setUWTableKind(llvm::UWTableKind::Default);
    function.addFnAttr("min-legal-vector-width", "0");
    function.addFnAttr("no-trapping-math", "true");
  }
}

}  // namespace

CompiledSources link_rows(const compiler_protocol::RowsRequest& request,
                          llvm::LLVMContext& context) {
  ByteReader reader(request.signature.span());
  CompiledSources compiled{.name = request.name, .signature = unpack_signature(reader)};
  apply_labels(compiled.signature, request.labels);

  std::vector<SourceModule> modules;
  for (const Bytes& code : request.modules) {
    const std::string file = fmt::format("module {} of {}", modules.size(), request.name);
    modules.push_back(
        {file, read_ir({file, std::string(text_of(code.span())), Language::llvm}, context)});
  }
  const std::size_t slots =
      compiled.signature.parameters.size() + compiled.signature.returned.size();
  llvm::Function* const row =
      modules.empty() ? nullptr : modules[0].module->getFunction(row_symbol);
  if (row == nullptr || row->isDeclaration() || row->arg_size() != 1 + (2 * slots)) {
    throw CompileError(
        fmt::format("{}: its code has no row function that fits its signature", request.name));
  }
  // Binding tells fast code by this mark.
  if (request.requirements.fast_math) row->addFnAttr("no-signed-zeros-fp-math", "true");
  compiled.module = link_sources(std::move(modules));
  mark_functions(*compiled.module);
  return compiled;
}

}  // namespace kernelcast::compiler
