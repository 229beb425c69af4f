#include "cli/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace kernelcast::cli {
namespace {

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(std::min(seconds, 1e12)));
  return whole < 3600 ? fmt::format("{}:{:02}", whole / 60, whole % 60)
                      : fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string progress_line(std::int64_t done, std::int64_t total,
                          std::chrono::duration<double> elapsed, std::size_t width,
                          std::int64_t done_before) {
  const double share = total > 0 ? static_cast<double>(done) / static_cast<double>(total) : 1;
  std::string line = fmt::format("{:3}%  {}/{} rows", static_cast<int>(share * 100), done, total);
  if (done > done_before && elapsed.count() > 0) {
    const double rate = static_cast<double>(done - done_before) / elapsed.count();
    const int decimals = rate < 1 ? 3 : rate < 100 ? 1 : 0;
    line += fmt::format("  {:.{}f} rows/s  {} left", rate, decimals,
                        clock_time(static_cast<double>(total - done) / rate));
  }
  constexpr std::size_t bar_width = 20;
  if (line.size() + bar_width + 3 < width) {
    const auto filled = static_cast<std::size_t>(share * bar_width);
    line = fmt::format("[{:{}}] {}", std::string(filled, '#'), bar_width, line);
  }
  // A line that reaches the last column wraps, and could not be overwritten.
  return line.substr(0, width - 1);
}

ProgressBar::ProgressBar(std::int64_t total, std::int64_t done_before)
    : total_(total), done_before_(done_before), on_terminal_(::isatty(STDERR_FILENO) == 1) {}

void ProgressBar::wipe() {
  if (shown_length_ > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(shown_length_), "");
  shown_length_ = 0;
}

void ProgressBar::update(std::int64_t done) {
  const auto elapsed = std::chrono::steady_clock::now() - start_;
  if (!on_terminal_ || elapsed < std::chrono::milliseconds(500)) return;
  const std::size_t width = terminal_width();
  std::string line = progress_line(done, total_, elapsed, width, done_before_);
  shown_length_ = std::min(std::max(shown_length_, line.size()), width - 1);
  line.resize(shown_length_, ' ');
  std::fprintf(stderr, "\r%s", line.c_str());
}

}  // namespace kernelcast::cli
