#include "jobs/plan.hpp"

#include <algorithm>

namespace kernelcast::jobs {
namespace {

constexpr std::int64_t most_run_rows = 1 << 15;
constexpr std::int64_t parts_per_overdue = 32;
constexpr std::size_t run_bytes = 256 << 10;

/// Each run is a record to write, so a large cluster gets longer ones.
double target_s(std::uint64_t slots) {
  return std::clamp(2e-4 * static_cast<double>(slots), 0.01, 0.2);
}

}  // namespace

Plan::Plan(std::span<const Range> unfinished) {
  for (const Range& range : unfinished) {
    left_.emplace(range.first, Stretch{range.end, most_run_rows});
    rows_left_ += range.rows();
  }
}

std::optional<std::int64_t> Plan::next_row() const {
  return left_.empty() ? std::nullopt : std::optional(left_.begin()->first);
}

Range Plan::take(std::int64_t end, std::size_t row_bytes, std::uint64_t slots) {
  const auto [first, stretch] = *left_.begin();
  left_.erase(left_.begin());
  const double by_time = target_s(slots) / std::max(1e-9, double{row_time_.seconds()});
  const std::size_t by_size = run_bytes / std::max({row_bytes, result_row_bytes_, std::size_t{1}});
  // Later rows may cost far more than those seen, so no run gets a large share of what is left.
  const std::int64_t share = rows_left_ / static_cast<std::int64_t>(runs_at_once(slots));
  const std::int64_t rows =
      std::min({static_cast<std::int64_t>(by_time), static_cast<std::int64_t>(by_size), share,
                2 * longest_done_, stretch.most_rows, std::min(end, stretch.end) - first});
  const Range run{first, first + std::max<std::int64_t>(rows, 1)};
  if (run.end < stretch.end) left_.emplace(run.end, stretch);
  rows_left_ -= run.rows();
  return run;
}

void Plan::on_done(Range run, double run_s, std::size_t result_bytes) {
  row_time_.add(static_cast<float>(run_s / static_cast<double>(run.rows())));
  result_row_bytes_ = result_bytes / static_cast<std::size_t>(run.rows());
  longest_done_ = std::max(longest_done_, run.rows());
}

void Plan::on_overdue(Range run) {
  left_.emplace(run.first, Stretch{run.end, run.rows() / parts_per_overdue});
  rows_left_ += run.rows();
}

}  // namespace kernelcast::jobs
