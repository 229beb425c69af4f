#include "comparison.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

namespace kernelcast::bench {
namespace {

constexpr const char* row_format = "  {:<34} {:>26} {:>26} {:>7}  {}\n";

std::string summary(const std::vector<double>& samples, Unit unit) {
  const auto [least, most] = std::ranges::minmax(samples);
  return fmt::format("{:.4g} {} ({:.3g}-{:.3g})", median(samples) * unit.scale, unit.name,
                     least * unit.scale, most * unit.scale);
}

std::string verdict(Goal goal, double ratio) {
  const bool is_ceiling = goal.side == Goal::Side::at_most;
  const bool met = is_ceiling ? ratio <= goal.ratio : ratio >= goal.ratio;
  return fmt::format("{} {}: {}", is_ceiling ? "<=" : ">=", goal.ratio, met ? "met" : "MISSED");
}

}  // namespace

void begin_table(const std::string& title, const std::string& baseline) {
  fmt::print("\n{}\n", title);
  fmt::print(row_format, "median (range)", "Kernelcast", baseline, "ratio", "goal");
}

void compare(const Comparison& comparison) {
  comparison.kernelcast();
  comparison.baseline();
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < comparison.rounds; ++round) {
    ours.push_back(comparison.kernelcast());
    theirs.push_back(comparison.baseline());
  }
  const double ratio = median(ours) / median(theirs);
  fmt::print(row_format, comparison.name, summary(ours, comparison.unit),
             summary(theirs, comparison.unit), fmt::format("{:.3f}", ratio),
             comparison.goal ? verdict(*comparison.goal, ratio) : "");
  std::fflush(stdout);
}

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() / 2);
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

void verify(bool right, const char* what) {
  if (!right) throw std::runtime_error(fmt::format("{} gave a wrong result", what));
}

}  // namespace kernelcast::bench
