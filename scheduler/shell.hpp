// Connects the scheduler's state machine to sockets, signals and the clock.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/job_keeper.hpp"
#include "scheduler/monitor.hpp"
#include "support/service.hpp"
#include "wire/limits.hpp"
#include "wire/timeouts.hpp"

namespace kernelcast::scheduler {

struct Options {
  std::filesystem::path state_dir;
  /// Each "HOST:PORT". With none, only this host and user can connect.
  std::vector<std::string> listen;
  /// For the large values that it holds. Beyond that they spill to the state folder.
  std::optional<std::uint64_t> memory_bytes;
  std::filesystem::path cache_dir;  ///< For memoized results.
  /// How long a worker, or this scheduler, may be silent before it counts as lost.
  wire::Seconds heartbeat_timeout = wire::default_heartbeat_timeout;
  /// How long peers without a setting of their own wait for a lost scheduler.
  wire::Seconds reconnect_timeout = wire::default_reconnect_timeout;
  /// Without it, requests about detached jobs are refused.
  JobKeeper::Opener open_jobs;
  /// Without it, there is no HTTP.
  Monitor::Opener open_monitor;
  /// Whether the state folder goes when the scheduler does.
  bool temporary = false;
  Supervision supervision;
};

/// Returns when the cluster is stopped, by a client or a signal, or when SIGUSR1 has this
/// scheduler step aside.
void run(const Options& options);

}  // namespace kernelcast::scheduler
