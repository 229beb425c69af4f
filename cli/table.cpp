#include "cli/table.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/numbers.hpp"

namespace kernelcast::cli {
namespace {

/// The comma comes last, as it is also found inside the numbers of the other kinds of table.
constexpr std::string_view delimiters = "\t;|,";
constexpr std::size_t max_header_row = 1000;
constexpr std::size_t max_cells = std::size_t{1} << 28;

std::vector<std::string> names_in(const Row& row) {
  std::vector<std::string> names;
  names.reserve(row.cells.size());
  for (const Cell& cell : row.cells) names.emplace_back(trimmed(cell.text()));
  return names;
}

/// True also of a mistyped or missing number, which must not be passed over as a header.
bool is_meant_as_number(const Cell& cell) {
  constexpr std::array<std::string_view, 10> words{"true", "false", "yes",  "no",   "na",
                                                   "n/a",  "#n/a",  "null", "none", "?"};
  const std::string text = lower_case(trimmed(cell.text()));
  const bool spreadsheet_error = text.starts_with('#') && text.ends_with('!');
  return text.find_first_of("0123456789+-.,($") == 0 || text.starts_with("\xE2\x88\x92") ||
         is_number(text) || spreadsheet_error || std::ranges::find(words, text) != words.end();
}

/// The count of cells up to the last that holds something.
std::size_t filled_cells(const Row& row) {
  std::size_t count = row.cells.size();
  while (count > 0 && row.cells[count - 1].is_empty()) --count;
  return count;
}

}  // namespace

TableText::TableText(std::string_view content, std::string name)
    : decoded_(std::make_shared<DecodedText>(decode_text(content, name))),
      name_(std::move(name)),
      body_(decoded_->text) {
  std::string_view line = body_.substr(0, body_.find_first_of("\r\n"));
  const std::size_t length = line.size() + (body_.substr(line.size()).starts_with("\r\n") ? 2 : 1);
  if (line.size() == 7 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, 5);
  if (line.size() > 4 && lower_case(line.substr(0, 4)) == "sep=" &&
      line.find_first_not_of(line[4], 4) == std::string_view::npos) {
    declared_ = line[4];
    body_.remove_prefix(std::min(length, body_.size()));
  }
}

char TableText::likely_delimiter() const {
  if (declared_) return *declared_;
  // The last of the first rows speaks for the table, since a title may hold anything.
  constexpr std::size_t sample_rows = 50;
  for (const char delimiter : delimiters) {
    CsvScanner scanner = scan(delimiter);
    bool splits = false;
    std::size_t seen = 0;
    for (Row row; seen < sample_rows && scanner.next(row);) {
      if (row.is_blank()) continue;
      splits = row.cells.size() > 1 && row.fault.empty();
      ++seen;
    }
    if (splits) return delimiter;
  }
  return ',';
}

TableStart TableText::find_header(const HeaderTest& test) const {
  TableStart best;
  HeaderFit best_fit;
  const std::string candidates = likely_delimiter() + std::string(declared_ ? "" : delimiters);
  for (const char delimiter : candidates) {
    CsvScanner scanner = scan(delimiter);
    for (Row row; scanner.next(row) && row.number <= max_header_row;) {
      if (best_fit.complete && row.number >= best.header_row) break;
      if (row.is_blank()) continue;
      std::vector<std::string> names = names_in(row);
      const HeaderFit fit = test(names);
      if (best.header_row == 0 || fit.complete ||
          (!best_fit.complete && fit.found > best_fit.found)) {
        best = {delimiter, row.number, std::move(names)};
        best_fit = fit;
      }
    }
    // With no name to look for, any delimiter would pass the test.
    if (best_fit.complete && best_fit.found == 0) break;
  }
  if (best.header_row == 0) throw ArgumentError(fmt::format("{} is empty", name_));
  if (best.header.size() == 1 && !declared_) best.delimiter = no_delimiter;
  return best;
}

TableStart TableText::find_numbers() const {
  TableStart start{likely_delimiter()};
  CsvScanner scanner = scan(start.delimiter);
  Row row;
  while (scanner.next(row)) {
    if (row.is_blank()) continue;
    if (std::ranges::any_of(row.cells, is_meant_as_number) || !row.fault.empty()) break;
    start.header_row = row.number;
    start.header = names_in(row);
  }
  // Words that don't stand one above each column are a title, and no header.
  if (start.header.size() != row.cells.size() || std::ranges::count(start.header, "") > 0) {
    start.header.clear();
  }
  return start;
}

Table::Table(TableText text, TableStart start) : text_(std::move(text)), start_(std::move(start)) {
  most_cells_ = least_cells_ = start_.header.size();
  while (least_cells_ > 0 && start_.header[least_cells_ - 1].empty()) --least_cells_;
  columns_ = least_cells_;

  CsvScanner scanner = text_.scan(start_.delimiter);
  for (Row row; scanner.next(row);) {
    if (row.number < start_.header_row + (start_.header.empty() ? 1 : 0)) continue;
    if (!row.fault.empty()) {
      throw ArgumentError(fmt::format("{}: {}", place(row.number, row.faulty_cell), row.fault));
    }
    // In a single column, quotes are the only way to write an empty string.
    const bool empty_string = most_cells_ == 1 && row.cells.front().is_quoted();
    if (row.number > start_.header_row && (!row.is_blank() || empty_string)) add(row);
  }
  if (!start_.header.empty()) start_.header.resize(columns_);
}

void Table::add(const Row& row) {
  const std::size_t filled = filled_cells(row);
  if (most_cells_ == 0) most_cells_ = least_cells_ = filled;
  if (row.cells.size() < least_cells_ || filled > most_cells_) {
    const bool more = filled > most_cells_;
    throw ArgumentError(fmt::format("{}: the row has {}, but {} has {}; {}",
                                    place(row.number, more ? most_cells_ : row.cells.size()),
                                    counted(more ? filled : row.cells.size(), "cell"),
                                    start_.header.empty() ? "the first row" : "the header",
                                    least_cells_,
                                    more ? fmt::format("put quotes around a cell that holds {}",
                                                       in_quotes({&start_.delimiter, 1}))
                                         : "fill in what is missing, or remove the row"));
  }
  columns_ = std::max(columns_, filled);
  if ((rows() + 1) * columns_ > max_cells) {
    throw LimitError(fmt::format("{} has over {} cells; split it", text_.name(), max_cells));
  }
  const auto kept = std::span(row.cells).first(std::min(row.cells.size(), most_cells_));
  cells_.insert(cells_.end(), kept.begin(), kept.end());
  starts_.push_back(cells_.size());
  numbers_.push_back(row.number);
}

std::optional<std::string> Table::place_of_total() const {
  constexpr std::array<std::string_view, 4> labels{"total", "totals", "grand total", "sum"};
  // Only a row's first words can be its label.
  for (std::size_t column = 0; rows() > 1 && column < columns_; ++column) {
    std::string text = lower_case(cell(rows() - 1, column).text());
    if (text.empty()) continue;
    if (text.ends_with(':')) text.pop_back();
    if (std::ranges::find(labels, text) == labels.end()) break;
    return place(numbers_.back(), column);
  }
  return {};
}

std::string Table::place(std::size_t row_number, std::size_t column) const {
  const bool named = column < start_.header.size() && !start_.header[column].empty() &&
                     row_number != start_.header_row;
  return fmt::format("{}: row {}, column {}{}", text_.name(), row_number, column + 1,
                     named ? fmt::format(" ({})", printable(start_.header[column])) : "");
}

}  // namespace kernelcast::cli
