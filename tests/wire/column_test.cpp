// Columns of rows, and their packed form.
#include "wire/column.hpp"

#include <random>
#include <string>

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

using Rows = std::vector<std::string>;

/// A row is spelled as its bytes. `type` has rank 1 and elements of one byte.
Column column_of(const Type& type, const Rows& rows) {
  Column column(type);
  for (const std::string& row : rows) {
    const auto length = static_cast<std::int64_t>(row.size());
    column.append({bytes_of(row).data(), &length});
  }
  return column;
}

Rows rows_of(const Column& column) {
  Rows rows;
  for (std::int64_t index = 0; index < column.rows(); ++index) {
    const ValueView row = column.row(index);
    rows.emplace_back(text_of({row.data, size_bytes_of(column.type(), row.extents)}));
  }
  return rows;
}

Buffer packed(const Column& column) {
  Buffer bytes;
  pack_column(bytes, 0, column.type(), column.slice(0, column.rows()), column.rows());
  return bytes;
}

ColumnView unpacked(ByteSpan bytes, const Type& type, std::int64_t rows) {
  ByteReader reader(bytes);
  return unpack_column(reader, type, rows);
}

}  // namespace

TEST_CASE("A column is dense until its rows differ in shape") {
  const Type type = GENERATE(Type::string(), Type::bytes());
  Column column = column_of(type, {"ab", "cd"});
  CHECK(column.layout() == Layout::dense);
  column.append(column_of(type, {""}).row(0));
  column.append(column_of(type, {"efg", "hij"}).slice(0, 2), 2);
  CHECK(column.layout() == Layout::list);
  CHECK(rows_of(column) == Rows{"ab", "cd", "", "efg", "hij"});
}

TEST_CASE("Any slice of a column survives packing") {
  const Type type = GENERATE(Type::string(), Type::of(Kind::uint8, 1));
  const Rows rows = GENERATE(Rows{"ab", "cd", "ef"}, Rows{"a", "", "long row", "b"}, Rows{"", ""});
  const Column column = column_of(type, rows);
  for (std::int64_t first = 0; first < column.rows(); ++first) {
    for (std::int64_t count = 1; first + count <= column.rows(); ++count) {
      Buffer bytes;
      pack_column(bytes, 0, type, column.slice(first, count), count);
      ByteReader reader(bytes.span());
      Column copy(type);
      copy.append(unpack_column(reader, type, count), count);
      CHECK(rows_of(copy) == Rows(rows.begin() + first, rows.begin() + first + count));
      CHECK(reader.done());
    }
  }
}

TEST_CASE("A whole column is packed once for any number of rows") {
  const Column one = column_of(Type::string(), {"shared"});
  const Column whole = Column::whole(Type::string(), one.row(0));
  Buffer bytes;
  pack_column(bytes, 0, whole.type(), whole.slice(500, 1000), 1000);
  CHECK(bytes.size() == packed(one).size());
  const ColumnView view = unpacked(bytes.span(), whole.type(), 1000);
  CHECK(view.layout == Layout::whole);
  CHECK(text_of(view.data) == std::string("shared\0", 7));
}

TEST_CASE("A reserved dense column is unpacked in place and aligned") {
  const Type type = Type::of(Kind::float64, 2);
  const std::vector<std::int64_t> extents{2, 3};
  const std::int64_t rows = GENERATE(1, 1000);
  Buffer bytes;
  const std::size_t offset = reserve_dense_column(bytes, 0, type, extents.data(), rows);
  CHECK(offset == (rows == 1 ? 24 : 64));
  const ColumnView view = unpacked(bytes.span(), type, rows);
  CHECK(view.data.data() == bytes.data() + offset);
  CHECK(view.data.size() == 48 * static_cast<std::size_t>(rows));
  CHECK(std::vector(view.extents, view.extents + 2) == extents);
  CHECK_THROWS_AS(reserve_dense_column(bytes, 0, type, extents.data(), 1LL << 60), LimitError);
}

TEST_CASE("Blank rows take the one shape so far and are otherwise empty") {
  Column arrays = column_of(Type::of(Kind::uint8, 1), {"ab"});
  arrays.append_blank(2);
  CHECK(rows_of(arrays) == Rows{"ab", std::string(2, '\0'), std::string(2, '\0')});

  Column strings = column_of(Type::string(), {"ab"});
  strings.append_blank(1);
  CHECK(rows_of(strings) == Rows{"ab", ""});

  Column numbers(Type::of(Kind::int16));
  numbers.append_blank(1);
  CHECK(rows_of(numbers) == Rows{std::string(2, '\0')});
}

TEST_CASE("A packed column with an impossible layout or count of rows is refused") {
  Buffer list = packed(column_of(Type::string(), {"a", "bc"}));
  CHECK_THROWS_AS(unpacked(list.span(), Type::string(), 0), FormatError);
  CHECK_THROWS_AS(unpacked(list.span(), Type::string(), 3), FormatError);
  CHECK_THROWS_AS(unpacked(list.span(), Type::string(), 1LL << 61), FormatError);
  CHECK_THROWS_AS(unpacked(list.span(), Type::of(Kind::int8), 2), FormatError);
  list.put_at(0, std::uint8_t{3});
  CHECK_THROWS_AS(unpacked(list.span(), Type::string(), 2), FormatError);

  const Buffer dense = packed(column_of(Type::bytes(), {"abcdefgh"}));
  CHECK_THROWS_AS(unpacked(dense.span(), Type::bytes(), 1LL << 61), FormatError);
}

TEST_CASE("A packed column that is cut short anywhere is refused") {
  const Rows rows = GENERATE(Rows{"ab", "cd"}, Rows{"a", "", "bcd"});
  const Column column = column_of(Type::string(), rows);
  const Buffer bytes = packed(column);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(unpacked(bytes.span().first(size), Type::string(), column.rows()), FormatError);
  }
}

TEST_CASE("Strings with random damage are refused or else each lies within and ends in a NUL") {
  std::mt19937 random(Catch::rngSeed());
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Buffer bytes = packed(column_of(Type::string(), {"one", "", "three"}));
    bytes.data()[random() % bytes.size()] = static_cast<std::byte>(random() >> (random() % 32));
    try {
      const ColumnView view = unpacked(bytes.span(), Type::string(), 3);
      std::size_t end = 0;
      for (int row = 0; row < (view.layout == Layout::whole ? 1 : 3); ++row) {
        end += static_cast<std::size_t>(view.extents[view.layout == Layout::list ? row : 0]) + 1;
        REQUIRE((end <= view.data.size() && view.data[end - 1] == std::byte{0}));
      }
    } catch (const FormatError&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
}

}  // namespace kernelcast
