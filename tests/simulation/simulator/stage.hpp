// What all parts of a simulation share: the clock, the dice, the trace and the means to fail.
#pragma once

#include <functional>
#include <vector>

#include <fmt/core.h>

#include "simulator/dice.hpp"
#include "simulator/simulation.hpp"

namespace kernelcast::simulator {

using Action = std::function<void()>;

/// Ends the simulation. It throws no std::exception, so that no state machine catches it.
[[noreturn]] void fail(Promise promise, std::string how);

class Stage {
 public:
  explicit Stage(const Options& options) : dice(options.seed), options_(options) {}

  [[nodiscard]] Time now() const { return now_; }
  /// Actions that are due at one time keep their order.
  void after(Duration delay, Action action);
  void run_next();

  [[nodiscard]] Plant plant() const { return options_.plant; }
  [[nodiscard]] bool traces() const { return options_.trace != nullptr; }
  template <class... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (traces()) write(fmt::vformat(format, fmt::make_format_args(args...)));
  }
  void count(std::string_view what);

  Dice dice;
  Report report;

 private:
  struct Event {
    Time due;
    std::uint64_t order;
    Action action;

    bool operator>(const Event& other) const {
      return due != other.due ? due > other.due : order > other.order;
    }
  };

  void write(const std::string& line) const;

  static constexpr Time start{1h};

  Options options_;
  Time now_ = start;
  std::vector<Event> events_;  ///< A heap.
  std::uint64_t last_order_ = 0;
};

}  // namespace kernelcast::simulator
