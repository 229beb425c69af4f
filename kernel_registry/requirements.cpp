#include "kernel_registry/requirements.hpp"

#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <kernelcast/error.hpp>

namespace kernelcast {

std::map<std::string, std::string> Requirements::to_options() const {
  std::map<std::string, std::string> options;
  if (!libraries.empty()) options["libraries"] = fmt::format("{}", fmt::join(libraries, "\n"));
  if (fast_math) options["fast_math"];
  if (openmp) options["openmp"];
  if (debug) options["debug"];
  if (!min_cpu.empty()) options["min_cpu"] = min_cpu;
  return options;
}

Requirements Requirements::from_options(const std::map<std::string, std::string>& options) {
  Requirements requirements;
  for (const auto& [name, value] : options) {
    if (name == "libraries") {
      std::istringstream lines(value);
      for (std::string line; std::getline(lines, line);) requirements.libraries.push_back(line);
    } else if (name == "fast_math") {
      requirements.fast_math = true;
    } else if (name == "openmp") {
      requirements.openmp = true;
    } else if (name == "debug") {
      requirements.debug = true;
    } else if (name == "min_cpu") {
      requirements.min_cpu = value;
    } else {
      throw CompileError(fmt::format(
          "the kernel was defined with the option {}, which this host's Kernelcast doesn't have",
          name));
    }
  }
  return requirements;
}

}  // namespace kernelcast
