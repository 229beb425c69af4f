#include "client/waiting.hpp"

#include <algorithm>

namespace kernelcast::detail {

void wait_plainly(const Attempt& attempt) {
  while (!attempt(std::chrono::hours(1))) {
  }
}

bool wait_within(Waiter waiter, std::optional<std::chrono::nanoseconds> limit,
                 const Attempt& attempt) {
  const Time deadline = limit ? Clock::now() + *limit : Time::max();
  bool succeeded = false;
  waiter([&](std::chrono::nanoseconds slice) {
    succeeded = attempt(std::min(slice, deadline - Clock::now()));
    return succeeded || Clock::now() >= deadline;
  });
  return succeeded;
}

std::optional<std::chrono::nanoseconds> limit_of(std::chrono::duration<double> time) {
  constexpr double forever_s = 1e9;
  if (time.count() > forever_s) return std::nullopt;
  if (!(time.count() > 0)) return std::chrono::nanoseconds(0);
  return std::chrono::ceil<std::chrono::nanoseconds>(time);
}

}  // namespace kernelcast::detail
