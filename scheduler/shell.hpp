// Connects the scheduler's state machine to sockets, signals and the clock.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/service.hpp"

namespace kernelcast::scheduler {

struct Options {
  std::filesystem::path state_dir;
  /// Each "HOST:PORT". With none, only this host and user can connect.
  std::vector<std::string> listen;
  /// Whether the state folder goes when the scheduler does.
  bool temporary = false;
  Supervision supervision;
};

/// Returns when the cluster is stopped, by a client or a signal.
void run(const Options& options);

}  // namespace kernelcast::scheduler
