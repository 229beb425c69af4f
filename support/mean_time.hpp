// How long a kernel's calls or rows have lately taken, on average.
#pragma once

#include <algorithm>
#include <cstdint>

namespace kernelcast {

/// It remembers a span of run time rather than a number of calls. So one long call among thousands
/// of short ones hardly shortens the queues, while a few in a row soon outweigh all before them.
class MeanTime {
 public:
  [[nodiscard]] bool known() const { return count_ > 0; }
  [[nodiscard]] double seconds() const { return total_s_ / count_; }

  /// `count` calls or rows took so long in all.
  void add(float time_s, std::int64_t count = 1) {
    total_s_ += time_s > 0 ? std::min(time_s, longest_s) : 0;
    count_ += static_cast<double>(count);
    if (total_s_ <= memory_s) return;
    count_ *= memory_s / total_s_;
    total_s_ = memory_s;
  }

 private:
  static constexpr double memory_s = 0.02;
  static constexpr float longest_s = 1e9;

  double total_s_ = 0;
  double count_ = 0;
};

}  // namespace kernelcast
