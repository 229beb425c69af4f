// Text as people and other programs leave it: encodings, spaces, and quoting it safely.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "support/escapes.hpp"

namespace kernelcast::cli {

constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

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

/// For a message: printable, in quotes, and cut short if it is long.
std::string in_quotes(std::string_view text);
/// "1 row" or "3 rows".
std::string counted(std::size_t count, std::string_view noun);
/// Printable text in at most this many of a terminal's columns, ending in "..." if it is cut.
std::string clipped(std::string_view text, std::size_t most_columns);
/// As one word of a shell's command: in single quotes, unless it needs none.
std::string shell_word(std::string_view text);
/// Such as "2026-01-31 14:05:09", in this host's zone, as every command shows times.
std::string local_time(std::int64_t since_1970_s);

}  // namespace kernelcast::cli
