#include "kernel_registry/compiler/runtime_libraries.hpp"

#include <algorithm>

#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>
#include <llvm/Object/ELFObjectFile.h>

// After LLVM's headers, whose names it defines as macros.
#include <link.h>

#include <kernelcast/error.hpp>

#include "kernel_registry/libraries.hpp"

namespace kernelcast::compiler {
namespace {

void* open_library(const char* name) {
  void* library = ::dlopen(name, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw CompileError(fmt::format("can't load {}: {}", name, ::dlerror()));
  return library;
}

std::string path_of(void* library) {
  const link_map* map = nullptr;
  ::dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map->l_name;
}

}  // namespace

void LibrarySymbols::add(const std::string& path) {
  auto file = llvm::object::ObjectFile::createObjectFile(path);
  const std::string problem = llvm::toString(file.takeError());
  const auto* library =
      file ? llvm::dyn_cast<llvm::object::ELFObjectFileBase>(file->getBinary()) : nullptr;
  if (library == nullptr) throw CompileError(fmt::format("can't read {}: {}", path, problem));
  for (const llvm::object::ELFSymbolRef symbol : library->getDynamicSymbolIterators()) {
    const auto name = llvm::expectedToOptional(symbol.getName());
    const auto flags = llvm::expectedToOptional(symbol.getFlags());
    if (name && flags && (*flags & llvm::object::SymbolRef::SF_Undefined) == 0) {
      symbols_.insert(name->str());
    }
  }
}

LibrarySymbols RuntimeLibraries::symbols_for(const Requirements& requirements) {
  LibrarySymbols symbols;
  try {
    for (const Library& library : find_libraries(requirements)) symbols.add(library.path);
  } catch (const CompileError&) {
    symbols.add_unknown_library();
  }
  return symbols;
}

RuntimeLibraries::RuntimeLibraries() : cpp_(open_library(cpp_library)) {
  for (const char* name : {LIBM_SO, LIBGCC_S_SO, LIBC_SO, LD_SO}) c_.push_back(open_library(name));
#if !__GLIBC_PREREQ(2, 34)
  for (const char* name : {LIBPTHREAD_SO, LIBDL_SO, LIBRT_SO}) c_.push_back(open_library(name));
#endif
}

bool RuntimeLibraries::c_defines(const std::string& symbol) const {
  return std::ranges::any_of(
      c_, [&](void* library) { return ::dlsym(library, symbol.c_str()) != nullptr; });
}

bool RuntimeLibraries::cpp_defines(const std::string& symbol) const {
  return ::dlsym(cpp_, symbol.c_str()) != nullptr && !c_defines(symbol);
}

std::vector<std::string> RuntimeLibraries::paths(bool with_cpp) const {
  std::vector<std::string> all;
  if (with_cpp) all.push_back(path_of(cpp_));
  for (void* library : c_) all.push_back(path_of(library));
  return all;
}

}  // namespace kernelcast::compiler
