#include "cli/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <memory>

#include <fmt/core.h>
#include <iconv.h>

#include "support/failure.hpp"

namespace kernelcast::cli {
namespace {

using namespace std::string_view_literals;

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

}  // namespace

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

std::string clipped(std::string_view text, std::size_t most_columns) {
  constexpr std::string_view mark = "...";
  // No character before this one is wide. Some after it aren't either, which only wastes room.
  constexpr char32_t first_wide = 0x1100;
  std::size_t columns = 0;
  std::size_t kept_bytes = 0;
  for (std::string_view rest = text; !rest.empty();) {
    columns += take_character(rest) < first_wide ? 1 : 2;
    if (columns > most_columns) {
      return fmt::format("{}{}", text.substr(0, kept_bytes), mark.substr(0, most_columns));
    }
    if (columns + mark.size() <= most_columns) kept_bytes = text.size() - rest.size();
  }
  return std::string(text);
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' ||
           letter == '-';
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

std::string local_time(std::int64_t since_1970_s) {
  const auto seconds = static_cast<std::time_t>(since_1970_s);
  std::tm parts{};
  std::array<char, 32> text{};
  if (::localtime_r(&seconds, &parts) == nullptr) return "?";
  return {text.data(), std::strftime(text.data(), text.size(), "%F %T", &parts)};
}

}  // namespace kernelcast::cli
