// Errors and warnings that start with the name of the function that they are about.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include <kernelcast/error.hpp>

namespace kernelcast::compiler {

template <class... Args>
std::string about(std::string_view function, fmt::format_string<Args...> format, Args&&... args) {
  return fmt::format("{}: {}", function, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail_in(std::string_view function, fmt::format_string<Args...> format,
                          Args&&... args) {
  throw CompileError(about(function, format, std::forward<Args>(args)...));
}

}  // namespace kernelcast::compiler
