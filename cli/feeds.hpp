// Matches a table's columns to a kernel's parameters and their fields, by name.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cli/parts.hpp"
#include "cli/table.hpp"

namespace kernelcast::cli {

/// Where one part of the arguments comes from.
struct Feed {
  Part part;
  std::optional<Value> given;         ///< For all rows alike.
  std::optional<std::size_t> column;  ///< Otherwise, once it is matched.
};

/// One for each part, with nothing given or matched.
std::vector<Feed> feeds_of(std::span<const Port> ports);

/// The feed that the user means by `name`. If that is a struct, the feeds of its fields become one.
/// Throws an ArgumentError if there is none, or it has a value already.
Feed& find_feed(std::vector<Feed>& feeds, std::span<const Port> ports, const std::string& name);

/// How well `header` names the columns of the feeds that have no value.
HeaderFit fit_of(std::span<const Feed> feeds, std::span<const Port> ports,
                 std::span<const std::string> header);

/// Finds the header and gives a column to each feed that has no value. A struct may come from one
/// column of JSON objects. Throws an ArgumentError for a column that is ambiguous or missing; in
/// the latter case its message ends with `advice`.
TableStart match_columns(std::vector<Feed>& feeds, std::span<const Port> ports,
                         const TableText& text, std::string_view advice);

}  // namespace kernelcast::cli
