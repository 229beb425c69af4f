#include "job_format/rows.hpp"

#include <ranges>

#include <fmt/core.h>

#include "kernel_registry/blocks.hpp"

namespace kernelcast::jobs {
namespace {

using blocks::put_text;
using blocks::take_text;

/// Of the columns that aren't whole, with the extents of rows that each have their own.
std::size_t size_bytes_of(std::span<const Column> columns, std::int64_t first, std::int64_t count) {
  std::size_t size = 0;
  for (const Column& column : columns) {
    if (column.layout() != Layout::whole) size += column.slice(first, count).data.size();
    if (column.layout() != Layout::list) continue;
    size += static_cast<std::size_t>(count) * column.type().rank * sizeof(std::int64_t);
  }
  return size;
}

void put_rows(ByteSink& sink, std::span<const Column> columns, std::int64_t first,
              std::int64_t count) {
  for (const Column& column : columns) {
    if (column.layout() == Layout::whole) continue;
    pack_column(sink, 0, column.type(), column.slice(first, count), count);
  }
}

void get_rows(ByteReader& reader, Column& column, std::int64_t count) {
  const ColumnView rows = unpack_column(reader, column.type(), count);
  if (rows.layout == Layout::whole) throw FormatError("a job's rows are not a column of rows");
  column.append(rows, count);
}

/// A part of results is what was printed, the failures, and then the columns unless all failed.
class ResultPacker {
 public:
  ResultPacker(const detail::MapResults& results, std::int64_t origin, std::string_view printed)
      : results_(results), origin_(origin), printed_(printed) {}

  void pack(std::int64_t first, std::int64_t count) {
    const std::ranges::subrange failures(results_.failures.lower_bound(first),
                                         results_.failures.lower_bound(first + count));
    const bool any_good = std::ranges::distance(failures) < count;
    std::size_t size_bytes = any_good ? size_bytes_of(results_.columns, first, count) : 0;
    for (const auto& [row, failure] : failures) size_bytes += failure.message.size();
    if (size_bytes > part_bytes && count > 1) {
      pack(first, count / 2);
      pack(first + (count / 2), count - (count / 2));
    } else if (size_bytes > max_row_bytes) {
      const std::string message = fmt::format(
          "this row's results are {} bytes, and the most that a detached job keeps is {}",
          size_bytes, max_row_bytes);
      add(first, 1, std::map<std::int64_t, Failure>{{first, {FailureKind::limit, message}}});
    } else {
      add(first, count, failures);
    }
  }

  std::vector<Finished> parts;

 private:
  template <class Failures>
  void add(std::int64_t first, std::int64_t count, const Failures& failures) {
    const std::int64_t failed = std::ranges::distance(failures);
    Buffer data;
    put_text(data, std::exchange(printed_, {}));
    data.put(failed);
    for (const auto& [row, failure] : failures) {
      data.put(row - first);
      data.put(failure.kind);
      put_text(data, failure.message);
    }
    if (failed < count) put_rows(data, results_.columns, first, count);
    parts.push_back({{Section::results, origin_ + first, count, Bytes(std::move(data))}, failed});
  }

  const detail::MapResults& results_;
  std::int64_t origin_;
  std::string_view printed_;
};

}  // namespace

Bytes pack_shared(std::span<const Column> arguments) {
  Buffer data;
  for (const Column& column : arguments) {
    const bool whole = column.layout() == Layout::whole;
    data.put(static_cast<std::uint8_t>(whole));
    if (!whole) continue;
    if (data.size() + column.slice(0, 1).data.size() > max_shared_bytes) {
      throw LimitError(fmt::format(
          "the arguments that all rows share pass {} bytes, the most for a detached job",
          max_shared_bytes));
    }
    pack_column(data, 0, column.type(), column.slice(0, 1), 1);
  }
  return Bytes(std::move(data));
}

Shared unpack_shared(ByteSpan bytes, std::span<const Port> inputs) {
  ByteReader reader(bytes);
  Shared shared;
  for (const Port& input : inputs) {
    auto& column = shared.emplace_back();
    if (reader.get<std::uint8_t>() == 0) continue;
    const ColumnView value = unpack_column(reader, input.type, 1);
    column = Column::whole(input.type, {value.data.data(), value.extents});
  }
  return shared;
}

Part pack_arguments(std::span<const Column> arguments, std::int64_t first, std::int64_t end) {
  std::int64_t count = end - first;
  while (count > 1 && size_bytes_of(arguments, first, count) > part_bytes) count = count * 3 / 4;
  if (const std::size_t size = size_bytes_of(arguments, first, count); size > max_row_bytes) {
    throw LimitError(
        fmt::format("a row's arguments are {} bytes, and the most for a detached job is {}", size,
                    max_row_bytes));
  }
  Buffer data;
  put_rows(data, arguments, first, count);
  return {Section::arguments, first, count, Bytes(std::move(data))};
}

void unpack_arguments(const Part& part, const Shared& shared, std::span<Column> arguments) {
  ByteReader reader(part.data.span());
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (!shared[index]) get_rows(reader, arguments[index], part.count);
  }
}

std::vector<Finished> pack_results(const detail::MapResults& results, std::int64_t first,
                                   std::int64_t count, std::string_view printed) {
  ResultPacker packer(results, first, printed);
  packer.pack(0, count);
  return std::move(packer.parts);
}

Assembly::Assembly(std::span<const Port> results) {
  for (const Port& port : results) results_.columns.emplace_back(port.type);
}

std::string Assembly::add(const Part& part) {
  if (part.first < next_row_ || part.count < 1) throw FormatError("a job's results overlap");
  if (part.first > next_row_) gaps_.emplace_back(next_row_, part.first);
  ByteReader reader(part.data.span());
  std::string printed = take_text(reader);
  std::vector<std::int64_t> stops;
  for (auto left = reader.get<std::int64_t>(); left > 0; --left) {
    const auto offset = reader.get<std::int64_t>();
    if (offset < (stops.empty() ? 0 : stops.back() + 1) || offset >= part.count) {
      throw FormatError("a job's failures are out of order");
    }
    stops.push_back(offset);
    const auto kind = reader.get<FailureKind>();
    results_.failures.emplace(part.first + offset, Failure{kind, take_text(reader)});
  }
  std::vector<Column> columns;
  for (const Column& column : results_.columns) {
    columns.emplace_back(column.type());
    if (std::ssize(stops) < part.count) get_rows(reader, columns.back(), part.count);
  }
  stops.push_back(part.count);
  for (std::int64_t offset = 0; const std::int64_t stop : stops) {
    if (stop > offset) add_good(columns, offset, stop - offset, part.first + offset);
    offset = stop + 1;
  }
  next_row_ = part.first + part.count;
  rows_done_ += part.count;
  return printed;
}

/// Blanks wait for the next good row, since leading ones take its shape.
void Assembly::add_good(std::span<const Column> columns, std::int64_t offset, std::int64_t count,
                        std::int64_t row) {
  for (std::size_t index = 0; index < columns.size(); ++index) {
    Column& all = results_.columns[index];
    const ColumnView good = columns[index].slice(offset, count);
    all.append_blank(row - all.rows(), all.rows() == 0 ? good.extents : nullptr);
    all.append(good, count);
  }
}

detail::MapResults Assembly::finish(std::int64_t rows, const Failure& missing) && {
  if (next_row_ > rows) throw FormatError("a job has more results than rows");
  gaps_.emplace_back(next_row_, rows);
  for (const auto& [first, end] : gaps_) {
    for (std::int64_t row = first; row < end; ++row) results_.failures.emplace(row, missing);
  }
  for (Column& column : results_.columns) column.append_blank(rows - column.rows());
  return std::move(results_);
}

}  // namespace kernelcast::jobs
