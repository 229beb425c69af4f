// How much is taken from a socket in one go, before its listener gets to answer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace kernelcast::wire {

/// Longer bursts make larger batches, but every other peer's answer waits for their end.
class Burst {
 public:
  static Burst endless() {
    Burst burst;
    burst.left_bytes_ = SIZE_MAX;
    return burst;
  }

  void add(std::size_t frame_bytes) {
    left_bytes_ -= std::min(left_bytes_, std::max(frame_bytes, most_bytes / most_frames));
  }
  [[nodiscard]] bool is_over() const { return left_bytes_ == 0; }

 private:
  static constexpr std::size_t most_frames = 64;
  /// About 4,000 small tasks.
  static constexpr std::size_t most_bytes = std::size_t{128} << 10;

  std::size_t left_bytes_ = most_bytes;
};

}  // namespace kernelcast::wire
