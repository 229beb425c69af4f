#include "cli/csv_writer.hpp"

#include <algorithm>
#include <array>

#include "cli/json_writer.hpp"
#include "cli/numbers.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

bool starts_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.find(text.front()) != std::string_view::npos;
}

/// Whether a spreadsheet may read it as a number, a date, a time or a truth value, even in quotes.
bool looks_like_a_value(std::string_view text) {
  constexpr std::size_t longest = 400;
  constexpr std::array<std::string_view, 12> months{
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  if (text.size() > longest) return false;
  const std::string lower = lower_case(trimmed(text));
  if (lower == "true" || lower == "false") return true;
  if (lower.find_first_of("0123456789") == std::string::npos) return false;

  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
  std::string_view rest = lower;
  for (std::size_t start = 0; (start = rest.find_first_of(letters)) != std::string_view::npos;) {
    rest.remove_prefix(start);
    const std::string_view word = rest.substr(0, rest.find_first_not_of(letters));
    const auto names_month = [&](auto month) {
      return word.size() >= 3 && month.starts_with(word);
    };
    const bool follows_number =
        start > 0 && (word == "e" || word == "t" || word == "am" || word == "pm");
    if (!follows_number && std::ranges::none_of(months, names_month)) return false;
    rest.remove_prefix(word.size());
  }
  return true;
}

}  // namespace

void CsvWriter::start_cell() {
  if (in_row_) out_ += style_.delimiter;
  in_row_ = true;
}

void CsvWriter::end_row() {
  out_ += '\n';
  in_row_ = false;
}

void CsvWriter::add_quoted(std::string_view prefix, std::string_view text) {
  start_cell();
  out_ += '"';
  out_ += prefix;
  for (const char character : text) out_.append(character == '"' ? 2 : 1, character);
  out_ += '"';
}

void CsvWriter::add_unchanged(std::string_view text) {
  const bool special = std::ranges::any_of(text, [&](char character) {
    return character == style_.delimiter || character == '"' || character == '\n' ||
           character == '\r';
  });
  if (special || trimmed(text).size() != text.size()) {
    add_quoted("", text);
  } else {
    start_cell();
    out_ += text;
  }
}

void CsvWriter::add_unchanged(Cell cell) {
  if (cell.is_quoted()) {
    start_cell();
    out_ += cell.raw;
  } else {
    add_unchanged(cell.raw);
  }
}

void CsvWriter::add_text(std::string_view text) {
  const bool formula = starts_with_any(text, "\t\r\n") || starts_with_any(trimmed(text), "=+-@");
  if (formula || looks_like_a_value(text)) {
    add_quoted("'", text);
  } else if (text.empty() || text.find_first_of(",;\t") != std::string_view::npos) {
    // Keeps a spreadsheet that expects another delimiter from starting a cell in the middle.
    add_quoted("", text);
  } else {
    add_unchanged(text);
  }
}

void CsvWriter::add_value(const Type& type, ValueView value) {
  const Kind kind = type.element.kind;
  if (type.is_string()) {
    add_text(text_of({value.data, static_cast<std::size_t>(*value.extents)}));
  } else if (type.rank > 0 || kind == Kind::record) {
    scratch_.clear();
    append_json(scratch_, type, value);
    add_quoted("", scratch_);
  } else if (is_complex(kind)) {
    // Without the brackets, -1+2j would be taken for a formula.
    start_cell();
    out_ += '(';
    append_number(out_, kind, value.data);
    out_ += ')';
  } else {
    start_cell();
    const std::ptrdiff_t start = std::ssize(out_);
    append_number(out_, kind, value.data);
    if (style_.decimal_comma) std::replace(out_.begin() + start, out_.end(), '.', ',');
  }
}

}  // namespace kernelcast::cli
