#include "wire/names.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

namespace kernelcast::wire {
namespace {

constexpr std::size_t longest_name = 128;

bool starts_name(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_';
}

bool continues_name(char letter) {
  return starts_name(letter) || (letter >= '0' && letter <= '9') || letter == '-' || letter == ':';
}

}  // namespace

bool is_id_prefix(std::string_view text) {
  return text.size() >= 8 && text.size() <= 64 &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

bool is_published_name(std::string_view text) {
  return !text.empty() && text.size() <= longest_name && starts_name(text.front()) &&
         std::ranges::all_of(text, continues_name) && !is_id_prefix(text);
}

void check_published_name(std::string_view text) {
  if (is_published_name(text)) return;
  throw ArgumentError(fmt::format(
      "a kernel can't be published as '{}': a name has up to {} letters, digits and _ - :, starts "
      "with a letter or _, and is not 8 or more hex digits, as an ID is",
      text, longest_name));
}

}  // namespace kernelcast::wire
