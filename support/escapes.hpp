// Makes any bytes fit for a terminal or for JSON.
#pragma once

#include <string>
#include <string_view>

namespace kernelcast {

/// Takes the first character off `text`, which isn't empty. A byte that starts no valid UTF-8
/// sequence is taken alone, and gives U+FFFD.
char32_t take_character(std::string_view& text);
void append_utf8(std::string& out, char32_t character);
bool is_utf8(std::string_view text);

/// With escapes for what could steer a terminal: control characters, but for those in `kept`, and
/// bytes that aren't UTF-8.
std::string printable(std::string_view text, std::string_view kept = {});

/// Bytes that aren't UTF-8 become U+FFFD, and every control character is escaped.
void append_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

}  // namespace kernelcast
