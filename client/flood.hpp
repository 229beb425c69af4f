// Lets the tasks of a long run of submits gather, since a message costs as much as 100 of them.
#pragma once

#include <cstdint>
#include <optional>

#include "support/time.hpp"

namespace kernelcast::detail {

class Flood {
 public:
  /// So many submits in a row, with no wait for an answer between them, make a flood.
  static constexpr std::int64_t least_tasks = 1024;
  /// It ends if they come further apart than this, on average.
  static constexpr std::chrono::microseconds widest_gap{8};
  /// The shortest time between two of its messages.
  static constexpr std::chrono::milliseconds pace{4};

  void on_submit() {
    ++tasks_;
    ++unsent_;
  }
  /// Somebody waits for an answer, or the connection has changed.
  void end() { tasks_ = 0; }
  [[nodiscard]] bool is_on() const { return tasks_ >= least_tasks; }

  /// Until when an outbox that isn't empty waits. Empty if it leaves now.
  std::optional<Time> hold(Time now) {
    if (is_on() && now < sent_ + pace) return sent_ + pace;
    if (now - sent_ > unsent_ * widest_gap) end();
    unsent_ = 0;
    sent_ = now;
    return std::nullopt;
  }

 private:
  std::int64_t tasks_ = 0;
  std::int64_t unsent_ = 0;
  Time sent_;
};

}  // namespace kernelcast::detail
