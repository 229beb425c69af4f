// Lets one process compile an entry while the others wait. It only saves work: entries are sound
// with any number of writers.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "kernel_registry/cache_files.hpp"

namespace kernelcast {

/// A lock is a file that its holder created and keeps renewing. Nobody breaks one: those who find
/// its holder dead or silent race to create the file with the next number, which one alone can win.
class CompileLock {
 public:
  static constexpr std::chrono::milliseconds renewal_period{200};
  /// How long a holder may go without renewing.
  static constexpr std::chrono::milliseconds patience{3000};

  /// Returns holding the lock; or without it, once another holder has finished or `stop` is set.
  /// Throws an Error if the folder can't be written to. `on_waiting` may be empty.
  CompileLock(CacheFiles files, std::string entry, const std::atomic<bool>& stop,
              const std::function<void()>& on_waiting);

  /// Tells those who wait that the work goes on. May be called from another thread.
  void renew() const;

  /// Lets everyone go on: there is an entry now, or there will be none. Without this call,
  /// destruction passes the lock to just one of those who wait.
  void finish();

 private:
  enum class Holder : std::uint8_t { finished, lost };

  [[nodiscard]] std::string name_of(unsigned number) const;
  bool try_to_take();
  [[nodiscard]] Holder watch(const std::atomic<bool>& stop) const;

  CacheFiles files_;
  std::string entry_;
  unsigned number_ = 0;
  Descriptor held_;
};

}  // namespace kernelcast
