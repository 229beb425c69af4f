// Cuts a job's unfinished rows into runs, which are sent and saved as one. No I/O.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "jobs/ledger.hpp"
#include "support/time.hpp"

namespace kernelcast::jobs {

/// Nothing is known of a row at first, so runs start at one row and grow with what is measured.
class Plan {
 public:
  /// A run of several rows that takes this long was misjudged, and holds back its finished ones.
  static constexpr std::chrono::seconds patience{2};

  explicit Plan(std::span<const Range> unfinished);

  [[nodiscard]] static std::size_t runs_at_once(std::uint64_t slots) { return (3 * slots) + 2; }
  /// Where the next run starts, if any rows are left.
  [[nodiscard]] std::optional<std::int64_t> next_row() const;
  /// The next run. It ends by `end`, and a row's arguments are about `row_bytes`.
  Range take(std::int64_t end, std::size_t row_bytes, std::uint64_t slots);

  void on_done(Range run, double run_s, std::size_t result_bytes);
  /// Takes back a run of several rows, to give them out in smaller runs.
  void on_overdue(Range run);

 private:
  struct Stretch {
    std::int64_t end;
    std::int64_t most_rows;  ///< Of a run.
  };

  std::map<std::int64_t, Stretch> left_;  ///< By first row.
  std::int64_t rows_left_ = 0;
  std::int64_t longest_done_ = 0;
  Estimate row_time_;
  std::size_t result_row_bytes_ = 0;
};

}  // namespace kernelcast::jobs
