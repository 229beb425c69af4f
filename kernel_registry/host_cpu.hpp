// Which CPU this host has, and which levels of its architecture it can run. Needs no LLVM.
#pragma once

#include <functional>
#include <istream>
#include <set>
#include <string>
#include <vector>

namespace kernelcast {

struct HostCpu {
  std::string architecture;  ///< As `uname -m` prints it.
  std::string name;          ///< For people to read. May be empty.
  std::string model;         ///< Its vendor, family and the like, which decide how code is tuned.
  std::set<std::string, std::less<>> features;

  static HostCpu detect();
  /// From text in the form of /proc/cpuinfo.
  static HostCpu parse(std::string architecture, std::istream& cpuinfo);

  /// The levels that it can run, lowest first, such as "x86-64" and "x86-64-v2".
  [[nodiscard]] std::vector<std::string> levels() const;

  /// Equal for two hosts only if code built for `level` on one is right for the other. An empty
  /// level is this very CPU. Throws an ArgumentError for one that is unknown or beyond this CPU.
  [[nodiscard]] std::string identity(const std::string& level) const;
};

/// This host's architecture and CPU for people to read, such as "x86_64 AMD EPYC".
std::string describe_host_cpu();

}  // namespace kernelcast
