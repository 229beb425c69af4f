// Splits delimited text into rows and cells, without copying it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernelcast::cli {

/// The delimiter of a table with one column. No text holds it.
constexpr char no_delimiter = '\0';

/// A cell as it stands in the file, quotes and all, but without the spaces around it.
struct Cell {
  std::string_view raw;

  [[nodiscard]] bool is_quoted() const { return raw.size() >= 2 && raw.front() == '"'; }
  /// What it says. That may lie in `scratch`.
  [[nodiscard]] std::string_view text(std::string& scratch) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_empty() const { return raw.empty() || raw == R"("")"; }
};

struct Row {
  std::size_t number = 0;  ///< As a spreadsheet counts: from 1, blank rows included.
  std::vector<Cell> cells;
  /// What is wrong with the quotes of cell `faulty_cell`. Empty if all are well.
  std::string_view fault;
  std::size_t faulty_cell = 0;

  [[nodiscard]] bool is_blank() const;
};

/// Rows end with LF, CRLF or CR. A quote has meaning only at the start of a cell.
class CsvScanner {
 public:
  CsvScanner(std::string_view text, char delimiter) : text_(text), delimiter_(delimiter) {}

  /// Overwrites `row` with the next one. False at the end. Throws a LimitError.
  bool next(Row& row);

 private:
  Cell next_cell(Row& row);
  void skip_to_cell_end();

  std::string_view text_;
  char delimiter_;
  std::size_t at_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace kernelcast::cli
