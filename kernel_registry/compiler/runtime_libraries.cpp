#include "kernel_registry/compiler/runtime_libraries.hpp"

#include <algorithm>

#include <dlfcn.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <kernelcast/error.hpp>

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
