#include "cli/cell_reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/numbers.hpp"
#include "cli/value_reader.hpp"

namespace kernelcast::cli {

void CellReader::refuse(std::size_t row, std::size_t column, std::string_view problem) const {
  throw ArgumentError(fmt::format("{}: {}", table_.place(table_.row_number(row), column), problem));
}

void CellReader::study(std::size_t column) {
  for (std::size_t row = 0; row < table_.rows(); ++row) {
    marks_.observe(trimmed(table_.cell(row, column).text(cell_scratch_)));
  }
}

void CellReader::read_number(std::size_t row, std::size_t column, Kind kind, std::byte* out) {
  const Cell cell = table_.cell(row, column);
  const std::string_view text = trimmed(cell.text(cell_scratch_));
  if (text.empty()) refuse(row, column, "the cell is empty; fill it in, or remove the row");
  // Where commas group digits they also delimit, so such a number would be in quotes.
  if (const std::size_t comma = text.find(',');
      table_.delimiter() == no_delimiter && !cell.is_quoted() && comma != std::string_view::npos &&
      text.find_first_of(".,", comma + 1) != std::string_view::npos) {
    refuse(row, column, in_quotes(text) + " looks like several cells, but the header has one");
  }
  try {
    cli::read_number(marks_.plain(text, is_integer(kind), number_scratch_), kind, out);
  } catch (const ArgumentError& error) {
    refuse(row, column, error.what());
  }
}

Value CellReader::read_value(std::size_t row, std::size_t column, const Type& type,
                             std::span<const std::int64_t> extents) {
  Value value;
  try {
    value = cli::read_value(table_.cell(row, column).text(cell_scratch_), type);
  } catch (const LimitError& error) {
    throw LimitError(
        fmt::format("{}: {}", table_.place(table_.row_number(row), column), error.what()));
  } catch (const ArgumentError& error) {
    refuse(row, column, error.what());
  }
  if (value.extents.size() != type.rank ||
      (!extents.empty() && !std::ranges::equal(extents, value.extents))) {
    refuse(row, column,
           fmt::format("the cell is {}, but the kernel takes {}",
                       describe(value.element, value.extents),
                       extents.empty() ? describe(type) : describe(type.element, extents)));
  }
  return value;
}

std::string_view CellReader::read_string(std::size_t row, std::size_t column) {
  const std::string_view text = table_.cell(row, column).text(cell_scratch_);
  if (!is_utf8(text)) {
    refuse(row, column, in_quotes(text) + " is not UTF-8; save the table as CSV in UTF-8");
  }
  return text;
}

}  // namespace kernelcast::cli
