// The system's shared libraries that every kernel may call.
#pragma once

#include <string>
#include <vector>

namespace kernelcast::compiler {

constexpr const char* cpp_library = "libstdc++.so.6";

/// Found by the dynamic loader, so that no development package is needed.
class RuntimeLibraries {
 public:
  /// Throws a CompileError if one is missing.
  RuntimeLibraries();

  [[nodiscard]] bool c_defines(const std::string& symbol) const;
  [[nodiscard]] bool cpp_defines(const std::string& symbol) const;

  /// In the order to link them.
  [[nodiscard]] std::vector<std::string> paths(bool with_cpp) const;

 private:
  // The helper itself needs these, so they are never unloaded.
  void* cpp_;
  std::vector<void*> c_;
};

}  // namespace kernelcast::compiler
