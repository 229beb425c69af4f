#include "columns.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "arguments.hpp"
#include "client/job.hpp"
#include "errors.hpp"
#include "kernel_registry/broadcasting.hpp"
#include "lists.hpp"
#include "results.hpp"

namespace kernelcast::python {
namespace {

Arguments converted(std::string_view kernel, const Port& input, nb::handle object) {
  const std::array objects{object.ptr()};
  return {kernel, {&input, 1}, objects, false};
}

Column dense_column(std::string_view kernel, const Port& input, nb::handle content) {
  const Port stacked{input.name, with_leading_axes(input.type, 1), input.slot};
  const Arguments argument = converted(kernel, stacked, content);
  const ValueView rows = argument.values().front();
  const ByteSpan data(rows.data, size_bytes_of(stacked.type, rows.extents));
  Column column(input.type);
  column.append({Layout::dense, data, rows.extents + 1}, rows.extents[0]);
  return column;
}

Column listed_column(std::string_view kernel, const Port& input, nb::handle content) {
  Column column(input.type);
  try {
    for (const nb::handle row : content) {
      column.append(converted(kernel, input, row).values().front());
    }
  } catch (const ArgumentError& error) {
    raise_failure(detail::in_row(column.rows(), {FailureKind::argument, error.what()}),
                  column.rows());
  }
  return column;
}

}  // namespace

Column column_from(std::string_view kernel, const Port& input, Layout layout, nb::handle content) {
  if (layout == Layout::list) return listed_column(kernel, input, content);
  if (layout != Layout::dense) {
    return Column::whole(input.type, converted(kernel, input, content).values().front());
  }
  try {
    return dense_column(kernel, input, content);
  } catch (const ArgumentError&) {
    if (!PyList_Check(content.ptr())) throw;
  }
  // One item is at fault, and this way the error has its row.
  return listed_column(kernel, input, content);
}

nb::object object_of(const Column& column) {
  const Type& type = column.type();
  if (column.layout() == Layout::list || type.is_opaque()) return list_object(column);
  const ColumnView rows = column.slice(0, column.rows());
  std::vector<std::int64_t> extents(type.rank + 1, 0);
  extents[0] = column.rows();
  if (column.rows() > 0) std::copy_n(rows.extents, type.rank, extents.begin() + 1);
  return object_of(with_leading_axes(type, 1), {rows.data.data(), extents.data()}, nullptr);
}

}  // namespace kernelcast::python
