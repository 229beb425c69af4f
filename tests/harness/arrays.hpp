// Kernels that make, change and read arrays, for tests and benchmarks of how values move.
#pragma once

#include <numeric>
#include <span>
#include <vector>

#include "harness/kernels.hpp"

namespace kernelcast::testing {

using Numbers = std::vector<long>;
using NumbersIn = std::span<const long>;

/// The `count` numbers from `first` on.
inline Numbers ramp(long first, long count) {
  Numbers numbers(static_cast<std::size_t>(count));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

constexpr long ramp_sum(long first, long count) {
  return (first * count) + (count * (count - 1) / 2);
}

inline bool is_ramp(NumbersIn numbers, long first, long count) {
  for (long expected = first; const long number : numbers) {
    if (number != expected++) return false;
  }
  return std::ssize(numbers) == count;
}

inline Kernel<Numbers(long, long)> define_ramp(Client& client) {
  return client.define<Numbers(long, long)>(c_text(R"(
      void ramp(long first, long n, long* y) { for (long i = 0; i < n; ++i) y[i] = first + i; })"),
                                            {.shapes = "out y[n]"});
}

/// Adds one to each number.
inline Kernel<Numbers(NumbersIn)> define_next(Client& client) {
  return client.define<Numbers(NumbersIn)>(c_text(R"(
      void next(const long* x, long n, long* y) { for (long i = 0; i < n; ++i) y[i] = x[i] + 1; })"),
                                           {.shapes = "x[n] out y[n]"});
}

inline Kernel<long(NumbersIn)> define_sum(Client& client) {
  return client.define<long(NumbersIn)>(c_text(R"(
      long sum(const long* x, long n) {
        long total = 0;
        for (long i = 0; i < n; ++i) total += x[i];
        return total;
      })"),
                                        {.shapes = "x[n]"});
}

}  // namespace kernelcast::testing
