// How long a kernel's calls or rows have lately taken, on average.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace kernelcast {

/// It remembers a span of run time rather than a number of calls, so one long call among thousands
/// of short ones hardly counts. Two in a row mean that the work has changed, and it starts afresh.
class MeanTime {
 public:
  [[nodiscard]] bool known() const { return all_.count > 0; }
  [[nodiscard]] double seconds() const { return all_.total_s / all_.count; }

  /// `count` calls or rows took so long in all.
  void add(float time_s, std::int64_t count = 1) {
    const Sum sample{time_s > 0 ? std::min(time_s, longest_s) : 0, static_cast<double>(count)};
    if (surprise_ && surprises(sample, surprise_->mean_before_s)) {
      all_ = surprise_->sample;
      surprise_.reset();
    } else if (known() && surprises(sample, seconds())) {
      surprise_ = {sample, seconds()};
    } else {
      surprise_.reset();
    }
    all_ = {all_.total_s + sample.total_s, all_.count + sample.count};
    if (all_.total_s > memory_s) all_ = {memory_s, all_.count * memory_s / all_.total_s};
  }

 private:
  struct Sum {
    double total_s;
    double count;
  };
  struct Surprise {
    Sum sample;
    double mean_before_s;
  };

  static constexpr double memory_s = 0.02;
  static constexpr float longest_s = 1e9;

  /// Less than 50 µs may be a cold cache, or the cost of a call beside a few quick rows.
  static bool surprises(Sum sample, double mean_s) {
    return sample.total_s > std::max(50e-6, 16 * mean_s * sample.count);
  }

  Sum all_{};
  std::optional<Surprise> surprise_;  ///< If the last sample was one.
};

}  // namespace kernelcast
