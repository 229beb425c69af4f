// What the operating system, rather than the product, says that a process holds and has moved.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>

#include <sys/types.h>

namespace kernelcast::testing {

struct Traffic {
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
};

/// Over the IPv4 TCP connections that the process still has open.
Traffic traffic_of(pid_t pid);

/// Of the process and its descendants: their anonymous pages, and once each the memory files that
/// they have open or mapped. Pages of files on disk are left out, as the system can drop them.
std::uint64_t memory_of(pid_t pid);

/// Of the process and its descendants.
std::size_t descriptors_of(pid_t pid);

/// Samples `memory_of` for as long as it lives.
class MemoryWatch {
 public:
  explicit MemoryWatch(pid_t pid);
  [[nodiscard]] std::uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  std::atomic<std::uint64_t> peak_bytes_;
  std::jthread sampler_;
};

}  // namespace kernelcast::testing
