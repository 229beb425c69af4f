// Measures Kernelcast beside a baseline, in turns, and prints their ratio against a goal.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace kernelcast::bench {

struct Unit {
  const char* name;
  double scale;  ///< Measurements are multiplied by this to be shown.
};
constexpr Unit microseconds{"us", 1e6};
constexpr Unit milliseconds{"ms", 1e3};
constexpr Unit mebibytes{"MiB", 1.0 / (1 << 20)};
constexpr Unit millions_per_second{"M/s", 1e-6};

/// What Kernelcast's figure should be, given the baseline's.
struct Goal {
  std::string text;
  std::function<bool(double ours, double theirs)> met;
};
Goal at_most(double ratio);
Goal under_seconds(double limit_s);
Goal within_seconds(double margin_s);

struct Comparison {
  std::string name;
  Unit unit;
  std::optional<Goal> goal;
  /// Each gives one measurement, and throws if it got a wrong result.
  std::function<double()> kernelcast;
  std::function<double()> baseline;
  int rounds = 9;
};

/// Prints a heading and the columns' names.
void begin_table(const std::string& title, const std::string& baseline);

/// Runs each side once to warm up, then both in turns, and prints a row of their medians.
void compare(const Comparison& comparison);

/// Prints a row of measurements that were taken already.
void print_row(const std::string& name, Unit unit, const std::optional<Goal>& goal,
               const std::vector<double>& ours, const std::vector<double>& theirs);

double median(std::vector<double> samples);

/// Throws unless `right`.
void verify(bool right, const char* what);

template <class Work>
double seconds_of(const Work& work) {
  const auto began = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count();
}

}  // namespace kernelcast::bench
