#include "cli/table_reader.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/cell_reader.hpp"

namespace kernelcast::cli {
namespace {

bool is_one_number(const Type& type) { return type.rank == 0 && type.element.kind != Kind::record; }

/// For a port of rank 0, whose value may be put together from several feeds.
Column read_elements(const Table& table, CellReader& reader, std::span<const Feed> feeds,
                     const Type& type) {
  const bool shared =
      std::ranges::none_of(feeds, [](const Feed& feed) { return feed.column.has_value(); });
  const std::size_t rows = shared ? 1 : table.rows();
  std::vector<std::byte> data(rows * type.element.size_bytes);
  for (std::size_t row = 0; row < rows; ++row) {
    for (const auto& [part, given, column] : feeds) {
      std::byte* out = data.data() + (row * type.element.size_bytes) + part.offset_bytes;
      if (given) {
        std::ranges::copy(given->data.span(), out);
      } else if (is_one_number(part.type)) {
        reader.read_number(row, *column, part.type.element.kind, out);
      } else {
        const Value value = reader.read_value(row, *column, part.type, part.extents);
        std::ranges::copy(value.data.span(), out);
      }
    }
  }
  if (shared) return Column::whole(type, {data.data(), nullptr});
  Column column(type);
  column.append({Layout::dense, data, nullptr}, static_cast<std::int64_t>(rows));
  return column;
}

Column read_arrays(const Table& table, CellReader& reader, const Feed& feed) {
  const Type& type = feed.part.type;
  if (feed.given) return Column::whole(type, feed.given->view());
  Column column(type);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (type.is_string()) {
      const std::string_view text = reader.read_string(row, *feed.column);
      const std::int64_t length = std::ssize(text);
      column.append({bytes_of(text).data(), &length});
    } else {
      column.append(reader.read_value(row, *feed.column, type, {}).view());
    }
  }
  return column;
}

/// One element of `port`'s array from each row, in the columns that have its names.
Value read_named_columns(const TableText& text, const Port& port, std::span<const Port> element) {
  std::vector<Feed> feeds = feeds_of(element);
  const Table table(text, match_columns(feeds, element, text, "each field needs a column"));
  if (const auto place = table.place_of_total()) {
    throw ArgumentError(*place + ": this row may be a total; remove it, or label it otherwise");
  }
  const TableArguments read = read_arguments(table, feeds, element);
  const auto rows = static_cast<std::int64_t>(table.rows());
  Value value{port.type.element, {rows}, Bytes::copy_of(read.columns[0].slice(0, rows).data)};
  if (port.type.rank == 0 && rows == 1) value.extents.clear();
  return value;
}

Value read_grid(const TableText& text, const Port& port) {
  const Table table(text, text.find_numbers());
  const auto rows = static_cast<std::int64_t>(table.rows());
  const auto columns = static_cast<std::int64_t>(table.columns());
  if (rows == 0) {
    throw ArgumentError(fmt::format("{} holds no numbers; an empty array is []", text.name()));
  }
  Value value{port.type.element, {rows, columns}};
  if (port.type.rank == 0 && rows * columns == 1) value.extents.clear();
  if (port.type.rank == 1 && (rows == 1 || columns == 1)) value.extents = {rows * columns};
  if (port.type.rank == 1 && value.extents.size() == 2) {
    const bool maybe_decimal = table.delimiter() == ',' && columns == 2 && table.header().empty();
    throw ArgumentError(fmt::format(
        "{} has {} rows and {} columns, but one row or column is needed; {} a header named {}",
        text.name(), rows, columns,
        maybe_decimal ? "if its commas are decimal marks, give it" : "give the right column",
        port.name));
  }

  CellReader reader(table);
  for (std::size_t column = 0; column < table.columns(); ++column) reader.study(column);
  Buffer data;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 0; column < table.columns(); ++column) {
      reader.read_number(row, column, value.element.kind, data.extend(value.element.size_bytes));
    }
  }
  value.data = Bytes(std::move(data));
  return value;
}

}  // namespace

TableArguments read_arguments(const Table& table, std::span<const Feed> feeds,
                              std::span<const Port> ports) {
  CellReader reader(table);
  for (const Feed& feed : feeds) {
    if (feed.column && is_one_number(feed.part.type)) reader.study(*feed.column);
  }
  TableArguments arguments{{}, reader.uses_decimal_comma()};
  for (std::size_t port = 0; port < ports.size(); ++port) {
    std::vector<Feed> own;
    std::ranges::copy_if(feeds, std::back_inserter(own),
                         [&](const Feed& feed) { return feed.part.port == port; });
    arguments.columns.push_back(ports[port].type.rank == 0
                                    ? read_elements(table, reader, own, ports[port].type)
                                    : read_arrays(table, reader, own.front()));
  }
  return arguments;
}

Value read_array(const TableText& text, const Port& port) {
  const std::vector<Port> element{{port.name, {port.type.element, 0}}};
  if (port.type.element.kind == Kind::record) return read_named_columns(text, port, element);
  if (port.type.rank == 1) {
    const std::vector<Feed> feeds = feeds_of(element);
    const auto test = [&](auto header) { return fit_of(feeds, element, header); };
    if (test(std::span<const std::string>(text.find_header(test).header)).complete) {
      return read_named_columns(text, port, element);
    }
  }
  return read_grid(text, port);
}

}  // namespace kernelcast::cli
