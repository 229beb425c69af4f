#include "native.hpp"

#include <dlfcn.h>

#include "harness/programs.hpp"

namespace kernelcast::bench {

std::filesystem::path kernel_path(const std::string& file) {
  return std::filesystem::path(KERNELCAST_BENCH_KERNELS) / file;
}

void build_natively(const std::filesystem::path& source, const std::filesystem::path& output) {
  const auto built =
      testing::run({"clang-22",
                    {"-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fPIC",
                     "-fno-semantic-interposition", "-shared", source, "-o", output}});
  if (!built.status.ok()) throw Error("clang failed: " + built.err);
}

void* load_native(const std::string& file, const char* function) {
  const TemporaryFolder folder;
  const auto library = folder.path() / "native.so";
  build_natively(kernel_path(file), library);
  void* handle = ::dlopen(library.c_str(), RTLD_NOW);
  void* address = handle != nullptr ? ::dlsym(handle, function) : nullptr;
  if (address == nullptr) throw Error(::dlerror());
  return address;
}

}  // namespace kernelcast::bench
