// Finds the shared libraries that a kernel names, without loading them and without LLVM.
#pragma once

#include <string>
#include <vector>

#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/requirements.hpp"

namespace kernelcast {

/// It may be installed later, so this is not remembered as the kernel's own failure.
class MissingLibrary : public CompilerInterrupted {
 public:
  using CompilerInterrupted::CompilerInterrupted;
};

/// The name under which `fast_math` adds vector maths functions, on a host that has them.
constexpr const char* vector_maths_library = "libmvec.so.1";

struct Library {
  std::string name;  ///< As the kernel has it.
  std::string path;
  /// Changes when the file behind the path does.
  std::string identity;
};

/// The kernel's `libraries` on this host, then those that its other options need. Throws a
/// MissingLibrary that names the library and says where it was looked for.
std::vector<Library> find_libraries(const Requirements& requirements);

}  // namespace kernelcast
