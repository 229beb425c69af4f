#include "cli/literal.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

// A struct within a struct takes two levels of a .npy header.
constexpr int max_depth = 128;
constexpr std::size_t max_items = std::size_t{1} << 24;

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Literal parse_all() {
    Literal literal = parse(0);
    skip_spaces();
    if (at_ != text_.size()) fail("the end");
    return literal;
  }

 private:
  [[noreturn]] void fail(std::string_view expected) const {
    throw ArgumentError(
        fmt::format("expected {} {} of {}", expected,
                    at_ < text_.size() ? fmt::format("at character {}", at_ + 1) : "at the end",
                    in_quotes(text_)));
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size()); }

  bool take(char wanted) {
    skip_spaces();
    if (at_ == text_.size() || text_[at_] != wanted) return false;
    ++at_;
    return true;
  }

  Literal parse(int depth) {
    if (depth > max_depth) {
      throw LimitError(fmt::format("{} is nested over {} deep", in_quotes(text_), max_depth));
    }
    if (++items_ > max_items) {
      throw LimitError(
          fmt::format("{} has over {} items; use a .npy file", in_quotes(text_), max_items));
    }
    if (take('[')) return parse_items(Literal::Form::list, ']', depth);
    if (take('(')) return parse_items(Literal::Form::list, ')', depth);
    if (take('{')) return parse_items(Literal::Form::object, '}', depth);
    if (take('"') || take('\'')) return {Literal::Form::string, parse_string(text_[at_ - 1])};
    const std::size_t end = std::min(text_.find_first_of("[](){},:'\" \t\r\n", at_), text_.size());
    if (end == at_) fail("a value");
    const std::string_view word = text_.substr(at_, end - at_);
    at_ = end;
    return {Literal::Form::word, std::string(word)};
  }

  Literal parse_items(Literal::Form form, char close, int depth) {
    Literal literal{form};
    std::set<std::string> keys;
    while (!take(close)) {
      Literal item = parse(depth + 1);
      if (form == Literal::Form::object) {
        std::string key = std::move(item.text);
        if (key.empty() || !take(':')) fail("a name and a colon");
        if (!keys.insert(key).second) {
          throw ArgumentError(fmt::format("{} is given twice", in_quotes(key)));
        }
        item = parse(depth + 1);
        item.key = std::move(key);
      }
      literal.items.push_back(std::move(item));
      if (take(close)) break;
      if (!take(',')) fail(fmt::format("a comma or {}", close));
    }
    return literal;
  }

  std::string parse_string(char quote) {
    std::string text;
    while (true) {
      if (at_ == text_.size()) fail("a closing quote");
      const char next = text_[at_++];
      if (next == quote) return text;
      if (next == '\\' && at_ < text_.size()) {
        parse_escape(text);
      } else {
        text += next;
      }
    }
  }

  void parse_escape(std::string& out) {
    constexpr std::string_view letters = "bfnrt";
    const char letter = text_[at_++];
    const std::size_t length = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (length == 0) {
      const std::size_t known = letters.find(letter);
      out += known == std::string_view::npos ? letter : "\b\f\n\r\t"[known];
      return;
    }
    const std::string_view digits = text_.substr(at_, length);
    std::uint32_t character = 0;
    const auto read = std::from_chars(digits.begin(), digits.end(), character, 16);
    if (digits.size() != length || read.ptr != digits.end() || character > 0x10FFFF) {
      fail("a character's number");
    }
    at_ += length;
    append_utf8(out, with_second_half(character));
  }

  /// JSON writes a character beyond 16 bits as two escapes.
  std::uint32_t with_second_half(std::uint32_t first) {
    constexpr std::size_t escape_length = 6;
    const std::string_view escape = text_.substr(at_, escape_length);
    if (first < 0xD800 || first > 0xDBFF || !escape.starts_with("\\u")) return first;
    std::uint32_t second = 0;
    std::from_chars(escape.begin() + 2, escape.end(), second, 16);
    if (second < 0xDC00 || second > 0xDFFF) return first;
    at_ += escape_length;
    return 0x10000 + ((first - 0xD800) << 10) + (second - 0xDC00);
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t items_ = 0;
};

}  // namespace

const Literal* Literal::member(std::string_view name) const {
  const auto item = std::ranges::find(items, name, &Literal::key);
  return item == items.end() ? nullptr : &*item;
}

Literal parse_literal(std::string_view text) { return Parser(text).parse_all(); }

}  // namespace kernelcast::cli
