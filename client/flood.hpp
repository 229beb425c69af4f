// Lets the tasks of a long run of submits gather, since a message costs as much as 100 of them.
#pragma once

#include <cstddef>
#include <optional>

#include "support/time.hpp"

namespace kernelcast::detail {

class Flood {
 public:
  /// So many submits in a row, with no wait for a result between them, make a flood.
  static constexpr std::size_t least_tasks = 1024;
  /// The shortest time between two of its messages.
  static constexpr std::chrono::milliseconds pace{4};

  void on_submit() { ++tasks_; }
  /// Somebody waits for a result, or the connection has changed.
  void end() { tasks_ = 0; }
  [[nodiscard]] bool is_on() const { return tasks_ >= least_tasks; }

  /// Until when an outbox that isn't empty waits. Empty if it leaves now.
  std::optional<Time> hold(Time now) {
    if (is_on() && now < sent_ + pace) return sent_ + pace;
    sent_ = now;
    return std::nullopt;
  }

 private:
  std::size_t tasks_ = 0;
  Time sent_;
};

}  // namespace kernelcast::detail
