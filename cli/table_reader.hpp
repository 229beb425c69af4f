// Reads a whole table as arguments: a column for each parameter of a map, or one array.
#pragma once

#include <span>
#include <vector>

#include "cli/feeds.hpp"
#include "wire/column.hpp"

namespace kernelcast::cli {

struct TableArguments {
  std::vector<Column> columns;  ///< One for each port.
  bool decimal_comma = false;   ///< Whether the table's numbers are written with one.
};

/// Each of `feeds` has a value or a column. Throws an ArgumentError with the first wrong cell.
TableArguments read_arguments(const Table& table, std::span<const Feed> feeds,
                              std::span<const Port> ports);

/// The table as an array for `port`. Numbers need no header: rank 1 is a lone row, a lone column,
/// or the column named as the port is. Structs come one to a row, by their fields' names. The
/// result has the rank that the table has, which may not be the port's.
Value read_array(const TableText& text, const Port& port);

}  // namespace kernelcast::cli
