#include "cli/aligned.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace kernelcast::cli {

std::string aligned(const Rows& rows, std::size_t text_columns, std::size_t last_text_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (column > 0) text += "  ";
      const bool is_text = column < text_columns || column + last_text_columns >= row.size();
      text += is_text ? fmt::format("{:<{}}", row[column], widths[column])
                      : fmt::format("{:>{}}", row[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace kernelcast::cli
