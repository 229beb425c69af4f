// A line on standard error that shows how far a map has come.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace kernelcast::cli {

/// Such as "[#####     ]  50%  500/1000 rows  250 rows/s  0:02 left", in fewer than `width`
/// columns. Of the rows that are done, `done_before` were so before the time began.
std::string progress_line(std::int64_t done, std::int64_t total,
                          std::chrono::duration<double> elapsed, std::size_t width,
                          std::int64_t done_before = 0);

/// Shows nothing unless standard error is a terminal and the work turns out to be long. It wipes
/// its line when destroyed.
class ProgressBar {
 public:
  explicit ProgressBar(std::int64_t total, std::int64_t done_before = 0);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { wipe(); }

  [[nodiscard]] bool on_terminal() const { return on_terminal_; }
  void update(std::int64_t done);
  /// Makes way for a message.
  void wipe();

 private:
  std::int64_t total_;
  std::int64_t done_before_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::size_t shown_length_ = 0;
};

}  // namespace kernelcast::cli
