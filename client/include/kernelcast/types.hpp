// The plain structs of the client's interface: options going in, and reports coming out.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <kernelcast/status.hpp>

namespace kernelcast {

/// An embedded cluster: a scheduler and workers on this host, which end with their client.
struct ClusterOptions {
  int workers = 1;
  /// Of each worker. 0 shares the available cores between the workers.
  int slots = 0;
  /// Empty for the usual cache.
  std::filesystem::path cache_dir{};
  /// Beyond this much in large values, each worker spills to disk. 0 shares half of the host's
  /// memory.
  std::uint64_t memory_bytes = 0;
};

/// Name the members that you set: `{.reconnect_timeout = 5s}`.
struct ConnectOptions {
  /// How long to wait for a lost scheduler to come back. By default as KERNELCAST_RECONNECT_TIMEOUT
  /// says, or else the scheduler.
  std::optional<std::chrono::duration<double>> reconnect_timeout{};
};

/// Name the members that you set: `{.timeout = 5s}`.
struct TaskOptions {
  /// The task is stopped with TaskTimeout once it has run this long. In a `map`, each row's limit.
  std::optional<std::chrono::duration<double>> timeout{};
  /// How often a task that crashes is tried again. By default never.
  std::optional<int> retries{};
  /// Among one client's waiting tasks, those with a higher priority start first. By default 0.
  std::optional<int> priority{};
  /// The slots that a task gets on one worker, and so its threads for OpenMP and BLAS. By
  /// default 1.
  std::optional<int> threads{};
  /// Your word that the result depends on the arguments alone, not on files or the clock. It is
  /// then kept on disk, and an identical call gets it without running. By default false.
  std::optional<bool> memoize{};
};

/// Where a task's time went, in seconds. For a `map`, `transfer` and `run` are sums over its rows.
struct Timing {
  double submit = 0;   ///< Checking and copying the arguments, and waiting for room in the queue.
  double queued = 0;   ///< Waiting for a slot.
  double compile = 0;  ///< Waiting for the worker to compile the kernel or fetch it from its cache.
  double transfer = 0;    ///< Moving the arguments and the result.
  double run = 0;         ///< In the kernel's own code.
  std::string worker;     ///< The name of the worker that ran it; for a `map`, its last rows.
  bool memoized = false;  ///< It didn't run; for a `map`, none of its rows did.
};

}  // namespace kernelcast
