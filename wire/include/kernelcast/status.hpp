// What a cluster reports about itself.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernelcast {

/// Counts run from the start of the process that they describe.
struct Status {
  struct Worker {
    std::string name;
    std::string cpu;
    std::uint32_t slots = 0;
    std::uint64_t definitions_received = 0;
    std::uint64_t compilations = 0;
    std::uint64_t cache_loads = 0;
    std::uint64_t tasks_done = 0;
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
};

}  // namespace kernelcast
