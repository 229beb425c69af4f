// A loopback proxy before the scheduler that counts one peer's bytes, and can hold up its bulk.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <list>
#include <mutex>
#include <thread>

#include "support/files.hpp"

namespace kernelcast::testing {

/// Carries any number of connections.
class Meter {
 public:
  /// Writes `metered_file`: a copy of the cluster file that leads through this meter.
  Meter(const std::filesystem::path& cluster_file, std::filesystem::path metered_file);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter();

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] std::uint64_t to_scheduler() const { return to_scheduler_; }
  [[nodiscard]] std::uint64_t from_scheduler() const { return from_scheduler_; }

  /// Stops each direction of each connection once it has carried so much, until `resume`.
  void stall_after(std::uint64_t size_bytes);
  void resume() { stall_after(std::numeric_limits<std::uint64_t>::max()); }
  [[nodiscard]] bool is_stalled() const { return stalled_ > 0; }

 private:
  struct Connection {
    Descriptor peer;
    Descriptor scheduler;
    std::jthread up;
    std::jthread down;
  };

  void accept_all();
  void carry(int from, int to, std::atomic<std::uint64_t>& count);

  std::filesystem::path file_;
  std::uint16_t scheduler_port_ = 0;
  Descriptor listener_;
  std::atomic<std::uint64_t> to_scheduler_ = 0;
  std::atomic<std::uint64_t> from_scheduler_ = 0;
  std::atomic<int> stalled_ = 0;
  std::mutex mutex_;
  std::condition_variable limit_changed_;
  std::uint64_t limit_bytes_ = std::numeric_limits<std::uint64_t>::max();
  std::list<Connection> connections_;
  std::thread acceptor_;
};

}  // namespace kernelcast::testing
