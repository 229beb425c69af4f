#include "wire/column.hpp"

#include <algorithm>

#include "support/bulk_copy.hpp"
#include "wire/extents.hpp"
#include "wire/limits.hpp"
#include "wire/list.hpp"

namespace kernelcast {
namespace {

std::size_t shapes_in(Layout layout, std::int64_t rows) {
  return layout == Layout::list ? static_cast<std::size_t>(rows) : 1;
}

std::size_t reserve_column(ByteSink& sink, std::size_t origin, const Type& type, Layout layout,
                           std::span<const std::int64_t> extents, std::size_t size_bytes) {
  sink.put(layout);
  pack_extents(sink, origin, extents);
  sink.pad(packed_alignment(type, size_bytes), origin);
  sink.extend(size_bytes);
  return sink.size() - size_bytes;
}

/// The bytes of `count` rows of one shape, checked as they come from a peer.
std::size_t received_bytes(const Type& type, const std::int64_t* extents, std::size_t count) {
  const auto row_bytes = checked_size_bytes(type, extents);
  std::size_t size = 0;
  if (!row_bytes || __builtin_mul_overflow(*row_bytes + (type.is_string() ? 1 : 0), count, &size) ||
      size >= impossible_bytes) {
    throw FormatError("a packed column has impossible extents");
  }
  return size;
}

void check_strings(const ColumnView& column) {
  const std::int64_t* length = column.extents;
  for (std::size_t offset = 0; offset < column.data.size(); ++offset) {
    offset += static_cast<std::size_t>(column.layout == Layout::list ? *length++ : *length);
    if (column.data[offset] != std::byte{0}) throw FormatError("a packed string has no final NUL");
  }
}

void check_lists(const Type& type, const ColumnView& column, std::size_t count) {
  std::size_t offset = 0;
  for (std::size_t row = 0; row < count && offset < column.data.size(); ++row) {
    const auto size =
        static_cast<std::size_t>(column.extents[column.layout == Layout::list ? row : 0]);
    if (count > 1 && size % type.element.alignment != 0)
      throw FormatError("a packed list is cut short");
    check_list(type, column.data.subspan(offset, size));
    offset += size;
  }
}

}  // namespace

Column Column::whole(Type type, ValueView value) {
  Column column(std::move(type));
  column.append(value);
  column.layout_ = Layout::whole;
  return column;
}

std::size_t Column::offset_of(std::int64_t index) const {
  const auto position = static_cast<std::size_t>(index);
  return layout_ == Layout::list ? offsets_[position] : position * step_bytes_;
}

ValueView Column::row(std::int64_t index) const {
  const ColumnView one = slice(index, 1);
  return {one.data.data(), one.extents};
}

ColumnView Column::slice(std::int64_t first, std::int64_t count) const {
  if (layout_ == Layout::whole) return {layout_, data_.span(), extents_.data()};
  const std::size_t begin = offset_of(first);
  return {layout_, data_.span().subspan(begin, offset_of(first + count) - begin),
          extents_.data() + (layout_ == Layout::list ? first * type_.rank : 0)};
}

void Column::add_rows(const std::int64_t* extents, std::int64_t count) {
  const std::size_t step = row_step_bytes(type_, extents);
  if (rows_ == 0) {
    extents_.assign(extents, extents + type_.rank);
    step_bytes_ = step;
  }
  if (layout_ == Layout::dense && !std::equal(extents_.begin(), extents_.end(), extents)) {
    const std::vector<std::int64_t> shape = std::exchange(extents_, {});
    offsets_.assign(1, 0);
    for (std::int64_t index = 0; index < rows_; ++index) {
      extents_.insert(extents_.end(), shape.begin(), shape.end());
      offsets_.push_back(offsets_.back() + step_bytes_);
    }
    layout_ = Layout::list;
  }
  for (std::int64_t index = 0; layout_ == Layout::list && index < count; ++index) {
    extents_.insert(extents_.end(), extents, extents + type_.rank);
    offsets_.push_back(offsets_.back() + step);
  }
  rows_ += count;
}

void Column::append(ValueView value) {
  add_rows(value.extents, 1);
  data_.append({value.data, size_bytes_of(type_, value.extents)});
  if (type_.is_string()) data_.put('\0');
}

void Column::append(ColumnView rows, std::int64_t count) {
  if (count == 0) return;
  if (rows.layout == Layout::list) {
    for (std::int64_t index = 0; index < count; ++index) {
      add_rows(rows.extents + (index * type_.rank), 1);
    }
  } else {
    add_rows(rows.extents, count);
  }
  if (rows.data.size() < wire::mebibyte) return data_.append(rows.data);
  // These are a long map's rows, which are read again only after many others.
  std::byte* const place = data_.extend(rows.data.size());
  rows.data.size() < bulk_bytes ? copy_past_caches(place, rows.data)
                                : copy_on_two_cores(place, rows.data);
}

void Column::append_blank(std::int64_t count, const std::int64_t* extents) {
  if (count == 0) return;
  if (extents == nullptr && layout_ == Layout::dense && rows_ > 0) extents = extents_.data();
  std::vector<std::int64_t> shape(type_.rank, 0);
  if (extents != nullptr && !type_.is_string() && !type_.is_list())
    shape.assign(extents, extents + type_.rank);
  add_rows(shape.data(), count);
  const std::size_t size = row_step_bytes(type_, shape.data()) * static_cast<std::size_t>(count);
  std::fill_n(data_.extend(size), size, std::byte{0});
}

std::size_t reserve_dense_column(ByteSink& sink, std::size_t origin, const Type& type,
                                 const std::int64_t* extents, std::int64_t rows) {
  std::size_t size = 0;
  if (__builtin_mul_overflow(size_bytes_of(type, extents), rows, &size) ||
      size >= impossible_bytes) {
    throw LimitError("so many rows of " + describe(type.element, {extents, type.rank}) +
                     " can't exist");
  }
  return reserve_column(sink, origin, type, Layout::dense, {extents, type.rank}, size);
}

void pack_column(ByteSink& sink, std::size_t origin, const Type& type, ColumnView column,
                 std::int64_t rows) {
  const std::size_t offset = reserve_column(
      sink, origin, type, column.layout,
      {column.extents, shapes_in(column.layout, rows) * type.rank}, column.data.size());
  copy_bulk(sink.data() + offset, column.data);
}

ColumnView unpack_column(ByteReader& reader, const Type& type, std::int64_t rows) {
  const auto layout = reader.get<Layout>();
  if (layout > Layout::list || rows < 1 || (layout == Layout::list && type.rank == 0)) {
    throw FormatError("a packed column has an impossible layout");
  }
  const std::size_t shapes = shapes_in(layout, rows);
  if (layout == Layout::list && shapes > reader.remaining()) {
    throw FormatError("a packed list is cut short");
  }
  const std::int64_t* extents = unpack_extents(reader, shapes * type.rank);
  const std::size_t rows_per_shape = layout == Layout::dense ? static_cast<std::size_t>(rows) : 1;
  std::size_t size = 0;
  for (std::size_t shape = 0; shape < shapes && size < impossible_bytes; ++shape) {
    size += received_bytes(type, extents + (shape * type.rank), rows_per_shape);
  }
  reader.skip_padding(packed_alignment(type, size));
  const ColumnView column{layout, reader.take(size), extents};
  if (type.is_string()) check_strings(column);
  if (type.is_list()) check_lists(type, column, shapes * rows_per_shape);
  return column;
}

}  // namespace kernelcast
