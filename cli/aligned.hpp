// Tables for people to read.
#pragma once

#include <string>
#include <vector>

namespace kernelcast::cli {

using Rows = std::vector<std::vector<std::string>>;

/// The first `text_columns` are set to the left, and the numbers after them to the right, but for
/// the `last_text_columns`.
std::string aligned(const Rows& rows, std::size_t text_columns, std::size_t last_text_columns = 0);

}  // namespace kernelcast::cli
