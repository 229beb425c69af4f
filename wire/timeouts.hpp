// The times for which peers wait for each other, as users give them.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace kernelcast::wire {

using Seconds = std::chrono::duration<double>;

/// These throw an ArgumentError that names `setting`, unless the time is from `least` to a week.
Seconds checked_timeout(Seconds timeout, std::string_view setting, Seconds least = {});
Seconds parse_timeout(std::string_view text, std::string_view setting, Seconds least = {});

/// What KERNELCAST_RECONNECT_TIMEOUT says, if anything.
std::optional<Seconds> reconnect_timeout_from_environment();

}  // namespace kernelcast::wire
