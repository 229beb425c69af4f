// One value for each row of a `map`, held flat, and its packed form.
//
// A packed column is its Layout in one byte, its extents, then its elements, aligned as a packed
// value's are. The number of rows is known from elsewhere.
#pragma once

#include <cstdint>
#include <vector>

#include "support/bytes.hpp"
#include "wire/value.hpp"

namespace kernelcast {

enum class Layout : std::uint8_t {
  whole = 0,  ///< One value that every row shares.
  dense = 1,  ///< Rows of one shape, one after another.
  list = 2,   ///< Each row has its own extents; their elements follow one another.
};

/// Rows whose Type and number are known from elsewhere. In every layout each string is followed by
/// a NUL, which its extent doesn't count.
struct ColumnView {
  Layout layout = Layout::dense;
  ByteSpan data;
  const std::int64_t* extents = nullptr;  ///< One row's, or for a list each row's in turn.
};

/// The bytes from the start of a row with these extents to the start of the next.
inline std::size_t row_step_bytes(const Type& type, const std::int64_t* extents) {
  return size_bytes_of(type, extents) + (type.is_string() ? 1 : 0);
}

/// Rows that own their type and their elements. Dense while all have one shape, then a list.
class Column {
 public:
  explicit Column(Type type) : type_(std::move(type)) {}

  /// A column that gives `value` to every row. Nothing can be appended to it.
  static Column whole(Type type, ValueView value);

  [[nodiscard]] const Type& type() const { return type_; }
  [[nodiscard]] Layout layout() const { return layout_; }
  /// 1 for a whole column.
  [[nodiscard]] std::int64_t rows() const { return rows_; }

  /// Valid until the next append.
  [[nodiscard]] ValueView row(std::int64_t index) const;
  [[nodiscard]] ColumnView slice(std::int64_t first, std::int64_t count) const;

  void reserve_bytes(std::size_t size_bytes) { data_.reserve(size_bytes); }
  void append(ValueView value);
  /// Appends the `count` rows of a dense column or a list.
  void append(ColumnView rows, std::int64_t count);
  /// Appends rows of zeros that stand in for missing ones. They have these extents, or else the
  /// shape of the rows so far if they all have one. Otherwise, and as strings or lists, they are
  /// empty.
  void append_blank(std::int64_t count, const std::int64_t* extents = nullptr);

 private:
  void add_rows(const std::int64_t* extents, std::int64_t count);
  [[nodiscard]] std::size_t offset_of(std::int64_t index) const;

  Type type_;
  Layout layout_ = Layout::dense;
  std::int64_t rows_ = 0;
  std::vector<std::int64_t> extents_;
  std::size_t step_bytes_ = 0;        ///< While dense.
  std::vector<std::size_t> offsets_;  ///< Of a list: where each row starts, and the last ends.
  Buffer data_;
};

/// Like `reserve_value`, for a dense column of `rows` rows with these extents each. Not for
/// strings.
std::size_t reserve_dense_column(ByteSink& sink, std::size_t origin, const Type& type,
                                 const std::int64_t* extents, std::int64_t rows);

void pack_column(ByteSink& sink, std::size_t origin, const Type& type, ColumnView column,
                 std::int64_t rows);

/// Like `unpack_value`, for a column of `rows` rows, at least one. Throws FormatError.
ColumnView unpack_column(ByteReader& reader, const Type& type, std::int64_t rows);

}  // namespace kernelcast
