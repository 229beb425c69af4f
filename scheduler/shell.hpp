// Connects the scheduler's state machine to sockets, signals and the clock.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "support/service.hpp"

namespace kernelcast::scheduler {

struct Options {
  std::filesystem::path state_dir;
  /// Each "HOST:PORT". With none, only this host and user can connect.
  std::vector<std::string> listen;
  /// For the large values that it holds. Beyond that they spill to the state folder.
  std::optional<std::uint64_t> memory_bytes;
  std::filesystem::path cache_dir;  ///< For memoized results.
  /// Whether the state folder goes when the scheduler does.
  bool temporary = false;
  Supervision supervision;
};

/// Returns when the cluster is stopped, by a client or a signal.
void run(const Options& options);

}  // namespace kernelcast::scheduler
