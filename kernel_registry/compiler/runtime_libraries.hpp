// The system's shared libraries that every kernel may call.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "kernel_registry/requirements.hpp"

namespace kernelcast::compiler {

constexpr const char* cpp_library = "libstdc++.so.6";

/// What some shared libraries export. They are read, and none of their code runs.
class LibrarySymbols {
 public:
  /// Throws a CompileError for a file that is no shared object.
  void add(const std::string& path);
  void add_unknown_library() { complete_ = false; }

  /// False only if it is certain that none of them defines `symbol`.
  [[nodiscard]] bool may_define(const std::string& symbol) const {
    return !complete_ || symbols_.contains(symbol);
  }

 private:
  std::unordered_set<std::string> symbols_;
  bool complete_ = true;
};

/// Found by the dynamic loader, so that no development package is needed.
class RuntimeLibraries {
 public:
  /// Throws a CompileError if one is missing.
  RuntimeLibraries();

  [[nodiscard]] bool c_defines(const std::string& symbol) const;
  [[nodiscard]] bool cpp_defines(const std::string& symbol) const;

  /// Those of the libraries that the options add. One that this host lacks may define anything,
  /// which leaves the check to the worker's link.
  [[nodiscard]] static LibrarySymbols symbols_for(const Requirements& requirements);

  /// In the order to link them.
  [[nodiscard]] std::vector<std::string> paths(bool with_cpp) const;

 private:
  // The helper itself needs these, so they are never unloaded.
  void* cpp_;
  std::vector<void*> c_;
};

}  // namespace kernelcast::compiler
