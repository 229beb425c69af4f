#include "cli/task_report.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/csv_writer.hpp"
#include "cli/json_writer.hpp"
#include "cli/npy_writer.hpp"
#include "cli/numbers.hpp"
#include "cli/parts.hpp"

namespace kernelcast::cli {
namespace {

bool is_array(const Port& port) {
  return port.type.rank > 0 && !port.type.is_string() && !port.type.is_list();
}

/// Numbers alone, with no header: a row for each item of the first axis.
std::string grid_csv(const Type& type, ValueView array) {
  const Type number{type.element, 0};
  const std::int64_t columns = type.rank == 2 ? array.extents[1] : 1;
  const std::byte* next = array.data;
  CsvWriter csv;
  for (std::int64_t row = 0; row < array.extents[0]; ++row) {
    for (std::int64_t column = 0; column < columns; ++column, next += type.element.size_bytes) {
      csv.add_value(number, {next, nullptr});
    }
    csv.end_row();
  }
  return csv.take();
}

/// A header, then a row for each element if all results have rank 1, and otherwise one row.
std::string named_csv(const Results& results) {
  const bool by_element = std::ranges::all_of(
      results.ports, [](const Port& port) { return is_array(port) && port.type.rank == 1; });
  std::vector<Port> ports(results.ports.begin(), results.ports.end());
  std::vector<std::int64_t> lengths(ports.size(), 1);
  for (std::size_t index = 0; by_element && index < ports.size(); ++index) {
    ports[index].type.rank = 0;
    lengths[index] = *results.columns[index].row(0).extents;
  }

  const std::vector<Part> parts = parts_of(ports);
  CsvWriter csv;
  Names names;
  for (const Part& part : parts) csv.add_text(names.claim(part.name));
  csv.end_row();
  for (std::int64_t row = 0, rows = std::ranges::max(lengths); row < rows; ++row) {
    for (const Part& part : parts) {
      if (row < lengths[part.port]) {
        ValueView value = results.columns[part.port].row(0);
        value.data += row * ports[part.port].type.element.size_bytes;
        csv.add_value(part.type, part.within(value));
      } else {
        csv.add_empty();
      }
    }
    csv.end_row();
  }
  return csv.take();
}

}  // namespace

void check_task_format(std::span<const Port> ports, Format format) {
  if (ports.empty() && format != Format::json) {
    throw ArgumentError("the kernel returns nothing, so there is nothing to write; leave out -o");
  }
  if (format == Format::npy) check_fits_npy(ports);
  if (format != Format::csv || ports.size() > 1) return;
  const Type& type = ports.front().type;
  if (type.rank > (type.element.kind == Kind::record ? 1U : 2U)) {
    throw ArgumentError(
        fmt::format("the result is {}, which has too many axes for a .csv file; use .npy or .json",
                    describe(type)));
  }
}

std::string task_text(const Results& results) {
  if (results.ports.empty()) return {};
  const Type& type = results.ports.front().type;
  const ValueView value = results.columns.front().row(0);
  std::string text;
  if (results.ports.size() == 1 && type.is_string()) {
    text = text_of({value.data, static_cast<std::size_t>(*value.extents)});
  } else if (results.ports.size() == 1 && type.rank == 0 && type.element.kind != Kind::record) {
    append_number(text, type.element.kind, value.data);
  } else {
    text = task_json(results);
  }
  text += '\n';
  return text;
}

std::string task_json(const Results& results) {
  if (results.ports.empty()) return "null";
  std::string json = results.ports.size() > 1 ? "[" : "";
  for (std::size_t index = 0; index < results.ports.size(); ++index) {
    if (index > 0) json += ", ";
    append_json(json, results.ports[index].type, results.columns[index].row(0));
  }
  if (results.ports.size() > 1) json += ']';
  return json;
}

std::string task_file(const Results& results, Format format) {
  if (format == Format::json) return task_json(results) + '\n';
  if (format == Format::npy) return npy_of(results, RowAxis::none);
  const Port& first = results.ports.front();
  const bool grid =
      results.ports.size() == 1 && is_array(first) && first.type.element.kind != Kind::record;
  return grid ? grid_csv(first.type, results.columns.front().row(0)) : named_csv(results);
}

}  // namespace kernelcast::cli
