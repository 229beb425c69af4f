// A loopback proxy that sees, from outside, what a peer sends to the scheduler.
#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include "support/files.hpp"

namespace kernelcast::testing {

/// Carries one connection.
class Tap {
 public:
  /// Writes `tapped_file`: a copy of the cluster file that leads through this tap.
  Tap(const std::filesystem::path& cluster_file, const std::filesystem::path& tapped_file);
  Tap(const Tap&) = delete;
  Tap& operator=(const Tap&) = delete;
  ~Tap();

  /// All that has passed so far.
  [[nodiscard]] std::string to_scheduler() const;
  [[nodiscard]] std::string from_scheduler() const;

 private:
  void carry();

  Descriptor listener_;
  Descriptor scheduler_;
  mutable std::mutex mutex_;
  std::string to_scheduler_;
  std::string from_scheduler_;
  std::thread thread_;
};

}  // namespace kernelcast::testing
