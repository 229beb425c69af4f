#include "kernel_registry/compile_allowance.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include <fmt/core.h>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/limits.hpp"
#include "support/host.hpp"

namespace kernelcast {
namespace {

double allowed_s() {
  const char* const given = std::getenv(compile_time_variable);
  if (given == nullptr || *given == '\0') return default_compile_time.count();
  const std::string_view text = given;
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
  if (error == std::errc() && end == text.end() && seconds > 0) return seconds;
  throw ArgumentError(fmt::format("{} is '{}', which is not a number of seconds above 0",
                                  compile_time_variable, text));
}

}  // namespace

compiler_protocol::Allowance compile_allowance() {
  static const SizeSetting memory{compile_memory_variable, std::min(default_compile_memory_bytes,
                                                                    available_memory_bytes() / 2)};
  return {allowed_s(), memory.bytes()};
}

}  // namespace kernelcast
