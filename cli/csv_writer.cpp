#include "cli/csv_writer.hpp"

#include <algorithm>

#include "cli/json_writer.hpp"
#include "cli/numbers.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

bool starts_with_any(std::string_view text, std::string_view characters) {
  return !text.empty() && characters.find(text.front()) != std::string_view::npos;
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
  // Quotes mark what looks like a number as text, and keep a spreadsheet that expects another
  // delimiter from starting a cell in the middle.
  if (formula || text.empty() || starts_with_any(text, "0123456789.") ||
      text.find_first_of(",;\t") != std::string_view::npos) {
    add_quoted(formula ? "'" : "", text);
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
