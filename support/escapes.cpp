#include "support/escapes.hpp"

#include <array>
#include <cstdint>

#include <fmt/core.h>

namespace kernelcast {
namespace {

constexpr char32_t replacement = 0xFFFD;

/// Whether `take_character` gave `character` for a stray byte.
bool is_stray(char32_t character, std::size_t length) {
  return character == replacement && length == 1;
}

/// The characters that are no text, and those at which some readers end a line.
bool is_control(char32_t character) {
  return character < 0x20 || (character >= 0x7F && character < 0xA0) || character == 0x2028 ||
         character == 0x2029;
}

bool steers_terminal(char32_t character) {
  const bool reorders =
      (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
  return is_control(character) || reorders;
}

}  // namespace

char32_t take_character(std::string_view& text) {
  const auto first = static_cast<unsigned char>(text.front());
  const std::size_t length = first < 0x80 ? 1 : first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  char32_t character = length == 1 ? first : first & (0x7FU >> length);
  bool valid = length <= text.size() && (first < 0x80 || (first >= 0xC0 && first < 0xF8));
  for (std::size_t index = 1; valid && index < length; ++index) {
    const auto next = static_cast<unsigned char>(text[index]);
    valid = (next & 0xC0) == 0x80;
    character = (character << 6) | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  valid = valid && character >= least[length] && character <= 0x10FFFF &&
          (character < 0xD800 || character > 0xDFFF);
  text.remove_prefix(valid ? length : 1);
  return valid ? character : replacement;
}

void append_utf8(std::string& out, char32_t character) {
  const int more = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
  constexpr std::array<char32_t, 4> lead{0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(lead[more] | (character >> (6 * more)));
  for (int index = more - 1; index >= 0; --index) {
    out += static_cast<char>(0x80 | ((character >> (6 * index)) & 0x3F));
  }
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t before = text.size();
    const char32_t character = take_character(text);
    if (is_stray(character, before - text.size())) return false;
  }
  return true;
}

std::string printable(std::string_view text, std::string_view kept) {
  std::string out;
  while (!text.empty()) {
    const std::string_view before = text;
    const char32_t character = take_character(text);
    const std::string_view bytes = before.substr(0, before.size() - text.size());
    if (is_stray(character, bytes.size()) ||
        (steers_terminal(character) && kept.find(bytes) == std::string_view::npos)) {
      for (const char byte : bytes)
        out += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    } else {
      out += bytes;
    }
  }
  return out;
}

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (character == '\n') {
      out += "\\n";
    } else if (is_control(character)) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(character));
    } else {
      if (character == '"' || character == '\\') out += '\\';
      append_utf8(out, character);
    }
  }
  out += '"';
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

}  // namespace kernelcast
