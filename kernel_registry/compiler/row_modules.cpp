#include "kernel_registry/compiler/row_modules.hpp"

#include <fmt/core.h>
#include <llvm/IR/Module.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/compiler/ir_functions.hpp"
#include "kernel_registry/compiler/ir_source.hpp"
#include "kernel_registry/compiler/row_function.hpp"
#include "kernel_registry/compiler/source_linker.hpp"
#include "kernel_registry/signature_codec.hpp"

namespace kernelcast::compiler {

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
  llvm::Function* const row =
      modules.empty() ? nullptr : modules[0].module->getFunction(row_symbol);
  if (!fits_signature(row, compiled.signature)) {
    throw CompileError(
        fmt::format("{}: its code has no row function that fits its signature", request.name));
  }
  if (request.requirements.fast_math) row->addFnAttr(fast_math_mark, "true");
  compiled.module = link_sources(std::move(modules));
  for (llvm::Function& function : *compiled.module) {
    if (!function.isDeclaration()) mark_as_clang_does(function);
  }
  return compiled;
}

}  // namespace kernelcast::compiler
