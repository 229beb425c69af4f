// How a caller's thread sleeps.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "support/time.hpp"

namespace kernelcast::detail {

/// Sleeps for at most this long, and says whether the wait is over.
using Attempt = std::function<bool(std::chrono::nanoseconds)>;

/// Makes attempts until one succeeds. It is called only when a caller must sleep, with none of the
/// client's locks held. It may throw, which gives the wait up and leaves the client usable.
using Waiter = void (*)(const Attempt& attempt);

void wait_plainly(const Attempt& attempt);

/// Whether an attempt succeeded within `limit`.
bool wait_within(Waiter waiter, std::optional<std::chrono::nanoseconds> limit,
                 const Attempt& attempt);

/// Nothing for a wait too long to count in nanoseconds. NaN and negative times give 0.
std::optional<std::chrono::nanoseconds> limit_of(std::chrono::duration<double> time);

}  // namespace kernelcast::detail
