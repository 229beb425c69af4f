// Sizes the batches of rows into which `imap` cuts its input.
#pragma once

#include <chrono>
#include <cstdint>

#include "support/time.hpp"

namespace kernelcast::detail {

class Job;

/// Nothing is known of a row at first, so batches start at one row and grow with what is measured.
class BatchPacer {
 public:
  /// A batch also ends once its arguments are this large, or gathering them has taken this long.
  static constexpr std::size_t batch_bytes = std::size_t{256} << 10;
  static constexpr std::chrono::milliseconds patience{5};

  /// The most rows for the next batch.
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  /// How many batches may be started and unread.
  [[nodiscard]] static std::size_t batches(std::uint64_t slots) { return (2 * slots) + 2; }
  /// `batch` is a map that has ended.
  void on_done(const Job& batch);

 private:
  std::int64_t rows_ = 1;
  Estimate row_time_;
};

}  // namespace kernelcast::detail
