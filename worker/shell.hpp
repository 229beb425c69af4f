// Connects the worker's state machine to the scheduler, runners, compilers, signals and the clock.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/service.hpp"
#include "wire/timeouts.hpp"

namespace kernelcast::worker {

struct Options {
  std::filesystem::path cluster_file;
  std::optional<wire::Seconds> reconnect_timeout;
  std::optional<wire::Seconds> idle_timeout;
  std::optional<wire::Seconds> hand_over_after;  ///< See `Core::Patience`.
  std::string name;
  std::uint32_t slots = 1;
  std::filesystem::path cache_dir;
  std::string cpu;  ///< A level to compile for, or empty for this host's own CPU.
  /// The data port: HOST:PORT, "none", or empty for the default.
  std::string listen;
  std::uint64_t memory_bytes = 0;
  std::filesystem::path spill_dir;
  std::uint64_t runner_descriptors = 0;  ///< The soft limit that kernels run with.
  Supervision supervision;
};

/// Returns when the cluster is stopped, on a signal, or at the idle timeout. Throws a ClusterError
/// if the scheduler can't be reached or stays away.
void run(const Options& options);

}  // namespace kernelcast::worker
