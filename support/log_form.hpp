// How much is logged and in which form: KERNELCAST_LOG and KERNELCAST_LOG_FORMAT.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace kernelcast::log {

/// Each overrides its variable, here and in the programs that this one starts, so it is called
/// before there are threads. False, with nothing changed, for a name that is none.
bool choose_level(const std::string& name);
bool choose_format(const std::string& name);

constexpr const char* level_names = "debug, info, warning, error or off";
constexpr const char* format_names = "text or json";

bool is_json();

/// Writes what a child printed: as it is, or in JSON as one warning. Returns about how many bytes
/// that took.
std::size_t pass_on(std::string_view printed);

}  // namespace kernelcast::log
