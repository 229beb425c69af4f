// Reads a table's cells as values of known types, and says where one is wrong.
#pragma once

#include <string>

#include "cli/decimal_marks.hpp"
#include "cli/table.hpp"
#include "wire/value.hpp"

namespace kernelcast::cli {

/// Every error is an ArgumentError or a LimitError that starts with the cell's place.
class CellReader {
 public:
  /// `table` outlives this.
  explicit CellReader(const Table& table) : table_(table), marks_(table.delimiter()) {}

  /// Call it for every column of numbers before reading any.
  void study(std::size_t column);
  [[nodiscard]] bool uses_decimal_comma() const { return marks_.uses_decimal_comma(); }

  void read_number(std::size_t row, std::size_t column, Kind kind, std::byte* out);
  /// The result has `type`'s rank, and these `extents` unless they are empty.
  Value read_value(std::size_t row, std::size_t column, const Type& type,
                   std::span<const std::int64_t> extents);
  /// Valid until the next call.
  std::string_view read_string(std::size_t row, std::size_t column);

 private:
  [[noreturn]] void refuse(std::size_t row, std::size_t column, std::string_view problem) const;

  const Table& table_;
  DecimalMarks marks_;
  std::string cell_scratch_;
  std::string number_scratch_;
};

}  // namespace kernelcast::cli
