// The options of a definition that its worker must honour, as `DefinitionBody::options` holds them.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace kernelcast {

struct Requirements {
  std::vector<std::string> libraries;
  bool fast_math = false;
  bool openmp = false;
  bool debug = false;
  std::string min_cpu;

  /// Options at their defaults are left out.
  [[nodiscard]] std::map<std::string, std::string> to_options() const;
  /// Throws a CompileError for an option that this release doesn't know.
  static Requirements from_options(const std::map<std::string, std::string>& options);
};

}  // namespace kernelcast
