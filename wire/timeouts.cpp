#include "wire/timeouts.hpp"

#include <charconv>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "support/failure.hpp"

namespace kernelcast::wire {
namespace {

constexpr Seconds longest_timeout = std::chrono::weeks(1);

[[noreturn]] void throw_unfit(std::string_view given, std::string_view setting, Seconds least) {
  throw ArgumentError(fmt::format("{} is {}, but must be a number of seconds from {:g} to {:g}",
                                  setting, given, least.count(), longest_timeout.count()));
}

}  // namespace

Seconds checked_timeout(Seconds timeout, std::string_view setting, Seconds least) {
  // On the counts, since a duration's own comparisons let NaN pass.
  const double seconds = timeout.count();
  if (seconds >= least.count() && seconds <= longest_timeout.count()) return timeout;
  throw_unfit(fmt::format("{:g}", seconds), setting, least);
}

Seconds parse_timeout(std::string_view text, std::string_view setting, Seconds least) {
  double seconds = 0;
  const char* const end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, seconds);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    throw_unfit(fmt::format("'{}'", text), setting, least);
  }
  return checked_timeout(Seconds(seconds), setting, least);
}

std::optional<Seconds> reconnect_timeout_from_environment() {
  constexpr const char* name = "KERNELCAST_RECONNECT_TIMEOUT";
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return parse_timeout(text, name);
}

}  // namespace kernelcast::wire
