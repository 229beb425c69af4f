#include "cli/decimal_marks.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The marks that one number has, by what they do; zero for none.
struct Marks {
  char decimal = 0;
  char grouping = 0;
  char unsure = 0;
};

bool is_digit(char character) { return character >= '0' && character <= '9'; }

/// With an apostrophe for each of the other marks that can only group digits, and an ASCII minus.
std::string_view in_ascii(std::string_view number, std::string& scratch) {
  if (std::ranges::all_of(number, [](unsigned char byte) { return byte < 0x80; })) return number;
  constexpr std::array<char32_t, 4> groupers{0x00A0, 0x2009, 0x2019, 0x202F};
  scratch.clear();
  while (!number.empty()) {
    const char32_t character = take_character(number);
    const bool groups = std::ranges::find(groupers, character) != groupers.end();
    append_utf8(scratch, groups ? U'\'' : character == 0x2212 ? U'-' : character);
  }
  return scratch;
}

/// Whether `digits` is one to three digits, then threes, each after `mark`.
bool is_grouped(std::string_view digits, char mark) {
  if (digits.size() % 4 == 0 || digits.starts_with('0')) return false;
  for (std::size_t index = 0; index < digits.size(); ++index) {
    const bool place_for_mark = (digits.size() - index) % 4 == 0;
    if (place_for_mark ? digits[index] != mark : !is_digit(digits[index])) return false;
  }
  return true;
}

Marks marks_of(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  std::size_t first = npos;
  std::size_t last = npos;
  std::size_t end = 0;
  for (; end < number.size() && number[end] != 'e' && number[end] != 'E'; ++end) {
    if (is_digit(number[end])) continue;
    first = std::min(first, end);
    last = end;
  }
  if (last == npos) return {};
  const char mark = number[last];
  const bool may_be_decimal = mark == '.' || mark == ',';
  if (first == last && may_be_decimal) {
    // "1," is more likely a cell and a delimiter than a number.
    if (mark == ',' && last + 1 == end) return {};
    return is_grouped(number, mark) ? Marks{.unsure = mark} : Marks{.decimal = mark};
  }
  const char grouping = number[first];
  if (std::string_view(".,' ").find(grouping) == npos) return {};
  if (grouping == mark) {
    // Without a decimal mark, "100 200" may as well be two numbers.
    return mark != ' ' && is_grouped(number, mark) ? Marks{.grouping = mark} : Marks{};
  }
  const bool regular = may_be_decimal && is_grouped(number.substr(0, last), grouping);
  return regular ? Marks{mark, grouping} : Marks{};
}

std::string without(std::string_view number, char mark) {
  std::string rest(number);
  std::erase(rest, mark);
  return rest;
}

}  // namespace

void DecimalMarks::observe(std::string_view number) {
  std::string scratch;
  const Marks marks = marks_of(in_ascii(number, scratch));
  point_.decimal |= marks.decimal == '.';
  comma_.decimal |= marks.decimal == ',';
  point_.grouping |= marks.grouping == '.';
  comma_.grouping |= marks.grouping == ',';
}

bool DecimalMarks::is_decimal(char mark, std::string_view number, bool for_integer) const {
  const Uses& own = mark == '.' ? point_ : comma_;
  const Uses& other = mark == '.' ? comma_ : point_;
  if (own.grouping && !own.decimal) return false;
  const bool usual = mark == '.' && delimiter_ != ';' && !for_integer;
  if (!own.grouping && !other.decimal && (own.decimal || other.grouping || usual)) return true;
  throw ArgumentError(fmt::format(
      "{} is ambiguous, as its {} may be a decimal mark or may group thousands; write {}0 or {}",
      in_quotes(number), mark == '.' ? "point" : "comma", number, without(number, mark)));
}

std::string_view DecimalMarks::plain(std::string_view number, bool for_integer,
                                     std::string& scratch) const {
  const std::string_view ascii = in_ascii(number, scratch);
  Marks marks = marks_of(ascii);
  if (marks.unsure != 0) {
    (is_decimal(marks.unsure, number, for_integer) ? marks.decimal : marks.grouping) = marks.unsure;
  }
  if (marks.decimal != ',' && marks.grouping == 0) return number;
  scratch = without(ascii, marks.grouping);
  std::ranges::replace(scratch, ',', '.');
  return scratch;
}

}  // namespace kernelcast::cli
