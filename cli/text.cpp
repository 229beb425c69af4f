#include "cli/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include <fmt/core.h>
#include <iconv.h>

#include "support/failure.hpp"

namespace kernelcast::cli {
namespace {

using namespace std::string_view_literals;

constexpr char32_t replacement = 0xFFFD;

/// Whether `take_character` gave `character` for a stray byte.
bool is_stray(char32_t character, std::size_t length) {
  return character == replacement && length == 1;
}

std::string to_utf8(std::string_view content, const char* encoding, std::string_view name) {
  iconv_t opened = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw_errno(fmt::format("can't read {} as {}", name, encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, ::iconv_close);
  std::string text(content.size() * 2, '\0');
  char* from = const_cast<char*>(content.data());  // iconv only reads it.
  char* to = text.data();
  std::size_t unread = content.size();
  std::size_t room = text.size();
  ::iconv(converter.get(), &from, &unread, &to, &room);
  if (unread != 0) {
    throw ArgumentError(fmt::format("{} starts as {} text, but is damaged {} bytes before its end",
                                    name, encoding, unread));
  }
  text.resize(text.size() - room);
  return text;
}

bool steers_terminal(char32_t character) {
  const bool control = character < 0x20 || (character >= 0x7F && character < 0xA0);
  const bool reorders =
      (character >= 0x202A && character <= 0x202E) || (character >= 0x2066 && character <= 0x2069);
  return control || reorders;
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

DecodedText decode_text(std::string_view content, std::string_view name) {
  if (content.starts_with("PK\x03\x04") || content.starts_with("\xD0\xCF\x11\xE0")) {
    throw ArgumentError(fmt::format("{} is a workbook or an archive; save it as CSV", name));
  }
  // UTF-32's marks come first, since one of them starts with UTF-16's.
  constexpr std::array<std::pair<std::string_view, const char*>, 4> marks{{
      {"\xFF\xFE\0\0"sv, "UTF-32LE"},
      {"\0\0\xFE\xFF"sv, "UTF-32BE"},
      {"\xFF\xFE"sv, "UTF-16LE"},
      {"\xFE\xFF"sv, "UTF-16BE"},
  }};
  DecodedText decoded;
  for (const auto& [mark, encoding] : marks) {
    if (!decoded.had_mark && content.starts_with(mark)) {
      decoded = {to_utf8(content.substr(mark.size()), encoding, name), true};
    }
  }
  if (!decoded.had_mark) decoded.text = content;
  for (; decoded.text.starts_with(utf8_mark); decoded.had_mark = true) {
    decoded.text.erase(0, utf8_mark.size());
  }
  if (decoded.text.find('\0') != std::string::npos) {
    throw ArgumentError(
        fmt::format("{} holds NUL bytes, so it isn't plain text; save it as CSV in UTF-8", name));
  }
  // Some Windows programs end a file with Ctrl-Z.
  if (decoded.text.ends_with('\x1A')) decoded.text.pop_back();
  return decoded;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  while (!text.empty()) {
    if (text.front() == ' ' || text.front() == '\t') {
      text.remove_prefix(1);
    } else if (text.back() == ' ' || text.back() == '\t') {
      text.remove_suffix(1);
    } else if (text.starts_with(no_break_space)) {
      text.remove_prefix(no_break_space.size());
    } else if (text.ends_with(no_break_space)) {
      text.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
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

std::string in_quotes(std::string_view text) {
  constexpr int most_characters = 60;
  std::string_view rest = text;
  for (int count = 0; count < most_characters && !rest.empty(); ++count) take_character(rest);
  return fmt::format("\"{}{}\"", printable(text.substr(0, text.size() - rest.size())),
                     rest.empty() ? "" : "...");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace kernelcast::cli
