// Counts a call's results against their limit, before any memory is taken for them.
#pragma once

#include <algorithm>
#include <cstddef>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "wire/extents.hpp"

namespace kernelcast {

class ResultBudget {
 public:
  explicit ResultBudget(std::size_t limit_bytes)
      : limit_bytes_(std::min(limit_bytes, impossible_bytes)) {}

  /// Counts `count` things of `size_bytes` each. Throws LimitError.
  void spend(std::size_t size_bytes, std::size_t count = 1) {
    std::size_t total = 0;
    if (__builtin_mul_overflow(size_bytes, count, &total) || total > impossible_bytes) {
      refuse(impossible_bytes);
    }
    spent_bytes_ += total;
    if (spent_bytes_ > limit_bytes_) refuse(spent_bytes_);
  }

  /// For the packed results, whose extents and alignment weren't counted. Throws LimitError.
  void check_total(std::size_t size_bytes) const {
    if (size_bytes > limit_bytes_) refuse(size_bytes);
  }

 private:
  [[noreturn]] void refuse(std::size_t size_bytes) const {
    throw LimitError(fmt::format("the results need at least {} bytes, but the limit is {}",
                                 size_bytes, limit_bytes_));
  }

  std::size_t limit_bytes_;
  std::size_t spent_bytes_ = 0;
};

}  // namespace kernelcast
