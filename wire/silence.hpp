// Decides when a peer has been silent for too long.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace kernelcast::wire {

/// Counts its owner's ticks and reads no clock. A timer that is set again at each tick fires once
/// for a pause of any length, so a process that was suspended or starved blames nobody.
class Silence {
 public:
  static constexpr int ticks_to_limit = 5;

  /// The time between ticks, and between heartbeats.
  static constexpr std::chrono::microseconds tick_for(std::chrono::microseconds limit) {
    return std::max<std::chrono::microseconds>(limit / ticks_to_limit,
                                               std::chrono::milliseconds(1));
  }

  void on_heard() { ticks_ = 0; }
  void on_tick() { ++ticks_; }
  /// The first tick may come just after the last word, so it counts for nothing.
  [[nodiscard]] bool too_long(std::int64_t most_ticks = ticks_to_limit) const {
    return ticks_ > most_ticks;
  }

 private:
  std::int64_t ticks_ = 0;
};

}  // namespace kernelcast::wire
