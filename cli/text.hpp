// Text as people and other programs leave it: encodings, spaces, and quoting it safely.
#pragma once

#include <string>
#include <string_view>

namespace kernelcast::cli {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

/// Takes the first character off `text`, which isn't empty. A byte that starts no valid UTF-8
/// sequence is taken alone, and gives U+FFFD.
char32_t take_character(std::string_view& text);
void append_utf8(std::string& out, char32_t character);
bool is_utf8(std::string_view text);

struct DecodedText {
  std::string text;
  bool had_mark = false;  ///< It began with a byte-order mark.
};

/// A file's content without its byte-order mark, as UTF-8 if the mark said UTF-16 or UTF-32.
/// Throws an ArgumentError for what is no text.
DecodedText decode_text(std::string_view content, std::string_view name);

/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

/// With escapes for what could steer a terminal: control characters, but for those in `kept`, and
/// bytes that aren't UTF-8.
std::string printable(std::string_view text, std::string_view kept = {});
/// For a message: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);
/// "1 row" or "3 rows".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace kernelcast::cli
