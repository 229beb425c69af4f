#include "client/stacking.hpp"

#include "kernel_registry/broadcasting.hpp"
#include "wire/list.hpp"

namespace kernelcast::detail {

Type stacked_type(const Type& row, bool as_list) {
  return as_list ? Type::list_of(row) : with_leading_axes(row, 1);
}

Packed pack_stacked(Carrier& carrier, const MapResults& results, Stacking stacking) {
  const Column& column = results.columns[stacking.member];
  const Type type = stacked_type(column.type(), stacking.as_list);
  if (stacking.as_list) return pack_one(carrier, type, list_of_rows(column).view());
  if (column.layout() == Layout::list) {
    throw ArgumentError(
        "the map's rows have results of different shapes, which make no array; pass them to a "
        "kernel that takes a list");
  }
  const ColumnView rows = column.slice(0, column.rows());
  std::vector<std::int64_t> extents(type.rank, 0);
  extents[0] = column.rows();
  if (column.rows() > 0) std::copy_n(rows.extents, column.type().rank, extents.begin() + 1);
  return pack_one(carrier, type, {rows.data.data(), extents.data()});
}

}  // namespace kernelcast::detail
