// Links the modules of a kernel's sources into one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <llvm/IR/Module.h>

namespace kernelcast::compiler {

struct SourceModule {
  std::string file;
  std::unique_ptr<llvm::Module> module;
};

/// The order of the sources counts only where code can observe it. Throws a CompileError that
/// names the files if two define one symbol.
std::unique_ptr<llvm::Module> link_sources(std::vector<SourceModule> sources);

}  // namespace kernelcast::compiler
