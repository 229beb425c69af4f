#include "cli/csv_scanner.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <kernelcast/error.hpp>

#include "cli/text.hpp"

namespace kernelcast::cli {
namespace {

constexpr std::size_t max_columns = std::size_t{1} << 22;

}  // namespace

std::string_view Cell::text(std::string& scratch) const {
  if (!is_quoted()) return raw;
  const std::string_view inside = raw.substr(1, raw.size() - 2);
  if (inside.find('"') == std::string_view::npos) return inside;
  scratch.clear();
  for (std::size_t at = 0; at < inside.size(); at += inside[at] == '"' ? 2 : 1) {
    scratch += inside[at];
  }
  return scratch;
}

std::string Cell::text() const {
  std::string scratch;
  return std::string(text(scratch));
}

bool Row::is_blank() const { return std::ranges::all_of(cells, &Cell::is_empty); }

void CsvScanner::skip_to_cell_end() {
  while (at_ < text_.size() && text_[at_] != delimiter_ && text_[at_] != '\n' &&
         text_[at_] != '\r') {
    ++at_;
  }
}

Cell CsvScanner::next_cell(Row& row) {
  const std::size_t start = at_;
  skip_to_cell_end();
  const std::string_view plain = trimmed(text_.substr(start, at_ - start));
  if (!plain.starts_with('"')) return {plain};

  const auto blame = [&](std::string_view fault) {
    if (!row.fault.empty()) return;
    row.fault = fault;
    row.faulty_cell = row.cells.size();
  };
  const auto open = static_cast<std::size_t>(plain.data() - text_.data());
  std::size_t close = text_.find('"', open + 1);
  while (close != std::string_view::npos && text_.substr(close + 1).starts_with('"')) {
    close = text_.find('"', close + 2);
  }
  if (close == std::string_view::npos) {
    blame("its quote is never closed");
    return {plain};
  }
  const std::size_t plain_end = std::exchange(at_, close + 1);
  skip_to_cell_end();
  if (!trimmed(text_.substr(close + 1, at_ - close - 1)).empty()) {
    blame("its quote is not closed at the end of the cell; inside quotes, write a quote as \"\"");
    at_ = plain_end;
    return {plain};
  }
  return {text_.substr(open, close + 1 - open)};
}

bool CsvScanner::next(Row& row) {
  if (at_ >= text_.size()) return false;
  row.number = ++rows_;
  row.cells.clear();
  row.fault = {};
  row.cells.push_back(next_cell(row));
  while (at_ < text_.size() && text_[at_] == delimiter_) {
    if (row.cells.size() == max_columns) {
      throw LimitError(
          fmt::format("row {} of the table has over {} cells", row.number, max_columns));
    }
    ++at_;
    row.cells.push_back(next_cell(row));
  }
  at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  return true;
}

}  // namespace kernelcast::cli
