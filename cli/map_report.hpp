// A map's table with its results beside it: the table's columns, the result's, then `error`.
#pragma once

#include <string>
#include <vector>

#include "cli/feeds.hpp"
#include "cli/results.hpp"
#include "cli/table.hpp"

namespace kernelcast::cli {

class MapReport {
 public:
  /// Settles the columns' names. `table` outlives this.
  MapReport(const Table& table, std::span<const Port> result_ports, bool decimal_comma);

  /// A sentence for each new column that had to give way to another of the same name.
  [[nodiscard]] const std::vector<std::string>& renamings() const { return renamings_; }

  /// With semicolons and decimal commas if the table has them, and otherwise with commas.
  [[nodiscard]] std::string csv(const Results& results) const;
  /// As `csv`, after a byte-order mark if the table had one and the text is more than ASCII.
  [[nodiscard]] std::string csv_file(const Results& results) const;

  /// A list with an object for each row. The `feeds`' cells appear as the values that they were
  /// read as, and other cells as strings. No line end follows.
  [[nodiscard]] std::string json(const Results& results, std::span<const Feed> feeds,
                                 std::span<const Column> arguments) const;

 private:
  const Table& table_;
  bool decimal_comma_;
  std::vector<std::string> table_keys_;  ///< The header, with no name twice.
  std::vector<Part> parts_;              ///< Under the names of their columns.
  std::string error_name_;
  std::vector<std::string> renamings_;
};

}  // namespace kernelcast::cli
