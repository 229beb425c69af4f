// A table as someone saved it: finds its delimiter and its header, and checks its rows' lengths.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/csv_scanner.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli {

/// How well a row would do as the header.
struct HeaderFit {
  std::size_t found = 0;  ///< Of the names that are wanted.
  bool complete = false;
};

using HeaderTest = std::function<HeaderFit(std::span<const std::string> names)>;

/// Where a table's rows start, and how they are split.
struct TableStart {
  char delimiter = ',';
  std::size_t header_row = 0;  ///< 0 if there is no header.
  std::vector<std::string> header;
};

/// A file's text, before anything is known of its layout. Cheap to copy.
class TableText {
 public:
  /// `name` is for messages. Throws an ArgumentError for what is no text.
  TableText(std::string_view content, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool had_byte_order_mark() const { return decoded_->had_mark; }
  [[nodiscard]] CsvScanner scan(char delimiter) const { return {body_, delimiter}; }

  /// The header is the first row that `test` calls complete. Failing that it is the one that comes
  /// closest, or the first, for the caller to complain of. Throws if there are no rows.
  [[nodiscard]] TableStart find_header(const HeaderTest& test) const;

  /// For a table of bare numbers: any rows of words above them end with the header.
  [[nodiscard]] TableStart find_numbers() const;

 private:
  [[nodiscard]] char likely_delimiter() const;

  std::shared_ptr<const DecodedText> decoded_;
  std::string name_;
  std::string_view body_;         ///< After any "sep=" line.
  std::optional<char> declared_;  ///< By that line.
};

/// The rows below the header that aren't blank. All have `columns()` cells.
class Table {
 public:
  /// Throws an ArgumentError, with its place, for a bad quote or a row of another length. Too many
  /// cells are a LimitError.
  Table(TableText text, TableStart start);

  [[nodiscard]] const TableText& text() const { return text_; }
  [[nodiscard]] char delimiter() const { return start_.delimiter; }
  /// Empty if there is none. A column may have no name.
  [[nodiscard]] const std::vector<std::string>& header() const { return start_.header; }
  [[nodiscard]] std::size_t rows() const { return numbers_.size(); }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  [[nodiscard]] Cell cell(std::size_t row, std::size_t column) const {
    const std::size_t index = starts_[row] + column;
    return index < starts_[row + 1] ? cells_[index] : Cell{};
  }
  /// As a spreadsheet shows it.
  [[nodiscard]] std::size_t row_number(std::size_t row) const { return numbers_[row]; }
  /// "book.csv: row 7, column 2 (strike)".
  [[nodiscard]] std::string place(std::size_t row_number, std::size_t column) const;

  /// The place of a label such as "Total" in the last row, which may then be no row of data.
  [[nodiscard]] std::optional<std::string> place_of_total() const;

 private:
  void add(const Row& row);

  TableText text_;
  TableStart start_;
  std::size_t least_cells_ = 0;  ///< A row may leave out the nameless columns at the end.
  std::size_t most_cells_ = 0;
  std::size_t columns_ = 0;  ///< Less those at the end with neither name nor content.
  std::vector<Cell> cells_;  ///< Only those that the text has, so that its size bounds theirs.
  std::vector<std::size_t> starts_{0};  ///< Of each row in `cells_`, then the end.
  std::vector<std::size_t> numbers_;
};

}  // namespace kernelcast::cli
