// A list of strings, of bytes values, or of arrays of different lengths, as one flat value.
//
// Its bytes are the items' elements one after another, with a NUL after each string; then zeros;
// then each item's extents; then the number of items. The numbers are int64, and the zeros make the
// size a multiple of the list's alignment. An empty list has no bytes. Compiled kernels and stored
// results rely on this, so it never changes.
#pragma once

#include <cstdint>
#include <vector>

#include "support/bytes.hpp"
#include "wire/column.hpp"
#include "wire/value.hpp"

namespace kernelcast {

/// Throws FormatError unless `bytes`, which are aligned for it, are a list of this type. Whatever
/// `unpack_value` and `unpack_column` return has been checked.
void check_list(const Type& type, ByteSpan bytes);

/// The length of an axis as shapes know it, which for a list is the number of its items.
std::int64_t length_of(const Type& type, ValueView value, std::size_t axis);

/// The items of a list that was built here or checked, in order. It points into the list.
class ListReader {
 public:
  ListReader(const Type& type, ValueView list);

  [[nodiscard]] const Type& item_type() const { return item_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  /// May be called `count` times.
  ValueView next();

 private:
  Type item_;
  std::int64_t count_ = 0;
  ValueView next_;
};

class ListBuilder {
 public:
  explicit ListBuilder(Type item) : item_(std::move(item)) {}

  void append(ValueView item);
  /// Called once.
  Value finish();

 private:
  Type item_;
  Buffer data_;
  std::vector<std::int64_t> extents_;
};

/// The list of a column's rows, which have rank 1 or more.
Value list_of_rows(const Column& rows);

/// The list of what lies along the first axis of an array of rank 2 or more.
Value list_of_rows(const Type& type, ValueView array);

}  // namespace kernelcast
