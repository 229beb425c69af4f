// All of a simulation's chance. The standard distributions differ between libraries, so none is
// used.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>

#include "support/time.hpp"

namespace kernelcast::simulator {

using Duration = Clock::duration;
using namespace std::chrono_literals;

/// SplitMix64's finalizer, over both.
constexpr std::uint64_t mix(std::uint64_t first, std::uint64_t second) {
  std::uint64_t bits = (first * 0x9E3779B97F4A7C15) + second + 1;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_(mix(seed, 0)) {}

  std::uint64_t next() { return mix(seed_, ++throws_); }
  std::size_t below(std::size_t limit) { return next() % limit; }
  /// Both ends are possible.
  std::size_t between(std::size_t least, std::size_t most) {
    return least + below(most - least + 1);
  }
  bool percent(std::size_t chance) { return below(100) < chance; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  /// Each order of magnitude is about as likely as any other.
  Duration span(Duration least, Duration most) {
    std::size_t doublings = 0;
    while (least * (std::int64_t{2} << doublings) < most) ++doublings;
    const Duration low = least * (std::int64_t{1} << between(0, doublings));
    const auto width = static_cast<std::size_t>((std::min(2 * low, most) - low).count());
    return low + Duration(between(0, width));
  }

 private:
  std::uint64_t seed_;
  std::uint64_t throws_ = 0;
};

}  // namespace kernelcast::simulator
