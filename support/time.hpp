// Time as the state machines see it: always passed in, so that tests can make it up.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace kernelcast {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

inline float seconds_between(Time from, Time to) {
  return std::chrono::duration<float>(to - from).count();
}

/// Empty stands for never.
inline std::optional<Time> earlier(std::optional<Time> one, std::optional<Time> other) {
  return one && other ? std::min(one, other) : std::max(one, other);
}

/// A running guess at how long something takes. It rises faster than it falls, because to
/// overfill a queue costs more than to underfill it.
class Estimate {
 public:
  [[nodiscard]] bool known() const { return seconds_ >= 0; }
  [[nodiscard]] float seconds() const { return seconds_; }

  void add(float sample_s) {
    const float weight = sample_s > seconds_ ? 0.25F : 0.125F;
    seconds_ = known() ? seconds_ + (weight * (sample_s - seconds_)) : sample_s;
  }

 private:
  float seconds_ = -1;
};

}  // namespace kernelcast
