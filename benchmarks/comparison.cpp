#include "comparison.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>

#include <fmt/core.h>

namespace kernelcast::bench {
namespace {

constexpr const char* row_format = "  {:<34} {:>28} {:>28} {:>8}  {}\n";

std::string summary(const std::vector<double>& samples, Unit unit) {
  const auto shown = [&](double sample) {
    const double value = sample * unit.scale;
    return value < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
  };
  const auto [least, most] = std::ranges::minmax(samples);
  return fmt::format("{} {} ({}-{})", shown(median(samples)), unit.name, shown(least), shown(most));
}

}  // namespace

Goal at_most(double ratio) {
  return {fmt::format("<= {}", ratio),
          [=](double ours, double theirs) { return ours <= ratio * theirs; }};
}

Goal under_seconds(double limit_s) {
  return {fmt::format("under {:g} us", 1e6 * limit_s),
          [=](double ours, double /*theirs*/) { return ours < limit_s; }};
}

Goal within_seconds(double margin_s) {
  return {fmt::format("within {:g} us", 1e6 * margin_s),
          [=](double ours, double theirs) { return ours <= theirs + margin_s; }};
}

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
  print_row(comparison.name, comparison.unit, comparison.goal, ours, theirs);
}

void print_row(const std::string& name, Unit unit, const std::optional<Goal>& goal,
               const std::vector<double>& ours, const std::vector<double>& theirs) {
  std::string verdict;
  if (goal) {
    verdict = goal->text + (goal->met(median(ours), median(theirs)) ? ": met" : ": MISSED");
  }
  fmt::print(row_format, name, summary(ours, unit), summary(theirs, unit),
             fmt::format("{:.3g}", median(ours) / median(theirs)), verdict);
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
