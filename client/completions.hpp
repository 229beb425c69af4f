// A queue that learns of jobs as they end, so that waiting for the next of many scans none.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "client/waiting.hpp"
#include "support/origin.hpp"

namespace kernelcast::detail {

/// Holds the tags given to `Job::watch`. Safe to use from many threads. In a forked child it throws
/// a ClusterError.
class Completions {
 public:
  explicit Completions(Waiter waiter = wait_plainly) : waiter_(waiter) {}

  void add(std::uint64_t tag);
  /// The oldest tag, or nothing if none came within `limit`.
  std::optional<std::uint64_t> take(std::optional<std::chrono::nanoseconds> limit);

 private:
  std::unique_lock<std::mutex> lock();

  Origin origin_;
  Waiter waiter_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::uint64_t> tags_;
};

}  // namespace kernelcast::detail
