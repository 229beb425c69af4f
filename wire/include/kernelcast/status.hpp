// What a cluster reports about itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernelcast {

/// Counts run from the start of the process that they describe.
struct Status {
  /// The large values that one process holds.
  struct Values {
    std::uint64_t memory_bytes = 0;
    std::uint64_t spilled_bytes = 0;
    /// Over the network. Processes of one host share memory instead.
    std::uint64_t sent_bytes = 0;
    std::uint64_t received_bytes = 0;
  };
  struct Worker {
    std::string name;
    std::string cpu;
    std::uint32_t slots = 0;
    std::uint64_t definitions_received = 0;
    std::uint64_t compilations = 0;
    std::uint64_t cache_loads = 0;
    std::uint64_t tasks_done = 0;
    Values values{};
  };
  struct Kernel {
    std::string id;
    std::string name;
    std::uint64_t uploads = 0;
    std::uint64_t tasks_done = 0;
  };
  /// A `map` counts once for each run of rows that it sends.
  struct Tasks {
    std::uint64_t waiting = 0;
    std::uint64_t running = 0;
    std::uint64_t done = 0;
    std::uint64_t failed = 0;
  };

  std::vector<Worker> workers;
  std::vector<Kernel> kernels;
  Tasks tasks;
  Values values{};             ///< The scheduler's own.
  std::uint64_t memoized = 0;  ///< Tasks that were answered without running, and aren't in `tasks`.
};

}  // namespace kernelcast
