// Writes cells, so that a spreadsheet takes numbers for numbers and runs no text as a formula.
#pragma once

#include <string>
#include <string_view>

#include "cli/csv_scanner.hpp"
#include "wire/value.hpp"

namespace kernelcast::cli {

struct CsvStyle {
  char delimiter = ',';
  bool decimal_comma = false;
};

class CsvWriter {
 public:
  explicit CsvWriter(CsvStyle style = {}) : style_(style) {}

  /// A number, a string as `add_text` writes it, or JSON for anything else.
  void add_value(const Type& type, ValueView value);
  /// With an apostrophe before it, if it starts as a formula does.
  void add_text(std::string_view text);
  /// The user's own text, which is only ever quoted.
  void add_unchanged(std::string_view text);
  void add_unchanged(Cell cell);
  void add_empty() { start_cell(); }
  void end_row();

  [[nodiscard]] std::string take() { return std::move(out_); }

 private:
  void start_cell();
  void add_quoted(std::string_view prefix, std::string_view text);

  CsvStyle style_;
  std::string out_;
  std::string scratch_;
  bool in_row_ = false;
};

}  // namespace kernelcast::cli
