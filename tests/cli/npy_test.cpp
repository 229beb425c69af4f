// Reading .npy files, converting their arrays, and writing them.

#include <catch2/catch.hpp>

#include "cli/npy_reader.hpp"
#include "cli/npy_writer.hpp"
#include "cli/value_reader.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using namespace std::string_literals;

std::string read_as(const std::string& file, const Element& element) {
  return json_of(convert(cli::read_npy(bytes_of(file), "a.npy"), element));
}

std::string read_as(const std::string& file, Kind kind) { return read_as(file, Element::of(kind)); }

Column column_of(const Type& type, const std::vector<std::string>& rows) {
  Column column(type);
  for (const std::string& row : rows) column.append(cli::read_value(row, type).view());
  return column;
}

TEST_CASE("npy files of each version and order give the same array") {
  const char version = GENERATE('\1', '\2', '\3');
  const std::string expected = "[[1, 2, 3], [4, 5, 6]]";
  CHECK(read_as(npy("'=i4'", "(2, 3)", raw(1, 2, 3, 4, 5, 6), "False", version), Kind::int32) ==
        expected);
  CHECK(read_as(npy("'=i4'", "(2L, 3L)", raw(1, 4, 2, 5, 3, 6), "True", version), Kind::float64) ==
        expected);
}

TEST_CASE("npy files are read in either byte order") {
  CHECK(read_as(npy("'>i2'", "(2,)", "\x01\x02\xFF\xFE"), Kind::int64) == "[258, -2]");
  CHECK(read_as(npy("'<i2'", "(1,)", "\x01\x02"), Kind::int16) == "[513]");
  CHECK(read_as(npy("'>c8'", "()", "\x3F\x80\0\0\xC0\0\0\0"s), Kind::complex128) ==
        R"({"real": 1, "imag": -2})");
}

TEST_CASE("float16 widens exactly") {
  CHECK(read_as(npy("'>f2'", "(5,)", "\x3C\0\xC1\0\0\x01\x7B\xFF\xFC\0"s), Kind::float32) ==
        R"([1, -2.5, 5.9604645e-08, 65504, "-Infinity"])");
}

TEST_CASE("empty and zero-dimensional arrays keep their shape") {
  CHECK(read_as(npy("'=f8'", "()", raw(2.5)), Kind::float64) == "2.5");
  CHECK(read_as(npy("'=f8'", "(2, 0)", ""), Kind::float64) == "[[], []]");
}

TEST_CASE("arrays convert only where NumPy calls the cast safe") {
  // One letter for each Kind from bool to complex128.
  const auto [dtype, safe] = GENERATE(table<std::string, std::string>({
      {"b1", "yyyyyyyyyyyyy"},
      {"i1", "-yyyy----yyyy"},
      {"i2", "--yyy----yyyy"},
      {"i4", "---yy-----y-y"},
      {"i8", "----y-----y-y"},
      {"u1", "--yyyyyyyyyyy"},
      {"u2", "---yy-yyyyyyy"},
      {"u4", "----y--yy-y-y"},
      {"u8", "--------y-y-y"},
      {"f2", "---------yyyy"},
      {"f4", "---------yyyy"},
      {"f8", "----------y-y"},
      {"f16", "-------------"},
      {"c8", "-----------yy"},
      {"c16", "------------y"},
      {"U2", "-------------"},
      {"M8[s]", "-------------"},
  }));
  const std::string file = npy("'<" + dtype + "'", "(0,)", "");
  const ForeignElement from = cli::read_npy(bytes_of(file), "a.npy").element;
  std::string found;
  for (std::size_t kind = 0; kind < safe.size(); ++kind) {
    found += converts_safely(from, Element::of(static_cast<Kind>(kind))) ? 'y' : '-';
  }
  INFO(dtype);
  CHECK(found == safe);
}

TEST_CASE("conversion follows negative and zero strides") {
  const std::string data = raw(1.0F, 2.0F, 3.0F);
  const ForeignArray array{bytes_of(data).data() + 8, {Family::real, 4}, {2, 3}, {0, -4}};
  CHECK(json_of(convert(array, Element::of(Kind::float32))) == "[[3, 2, 1], [3, 2, 1]]");
}

TEST_CASE("structured arrays match by field name through padding and nesting") {
  const std::string dtype =
      "[('tags', '|u1', (2,)), ('', '|V1'), ('note', '|S2'), (('A title', 'strike'), '=f4'), "
      "('at', [('y', '=f4'), ('x', '|i1')]), ('side', '|b1')]";
  const std::string row = "\x07\x08?hi" + raw(9.5F, 2.0F) + "\xFF\x02";
  CHECK(read_as(npy(dtype, "(1,)", row), order_element()) ==
        R"([{"side": 1, "strike": 9.5, "at": {"x": -1, "y": 2}, "tags": [7, 8]}])");
  CHECK_THROWS_WITH(read_as(npy("[('side', '|i1')]", "(0,)", ""), order_element()),
                    Contains("no field strike"));
  CHECK_THROWS_WITH(
      read_as(npy("[('side', '|i1'), ('strike', '<f8'), ('at', [('x', '<f8')])]", "(0,)", ""),
              order_element()),
      Contains("field at.x is float64, not float32"));
}

TEST_CASE("a damaged npy file is refused with the reason") {
  const auto [file, reason] = GENERATE(table<std::string, std::string>({
      {"1,2,3\n", "not a .npy file"},
      {"PK\x03\x04", "archive"},
      {npy("'|O'", "(1,)", "x"), "Python objects"},
      {npy("[('a', '|O')]", "(1,)", "x"), "Python objects"},
      {npy("'<f8'", "(1000000000000,)", "x"), "needs 8000000000000 bytes, and there are 1"},
      {npy("'<f8'", "(-1,)", ""), "not a possible size"},
      {npy("'<f'", "()", ""), "not a possible size"},
      {npy("'<f8'", "()", raw(1.0), "7"), "fortran_order"},
      {npy("'<f8'", "()", raw(1.0), "False", 4), "version 4"},
      {npy_with_header("{'descr': '<f8'}", ""), "has no fortran_order"},
  }));
  CHECK_THROWS_WITH(read_as(file, Kind::float64), Contains("a.npy") && Contains(reason));
}

TEST_CASE("an npy file that is cut anywhere is refused") {
  const std::string file = npy("'<f8'", "(2,)", raw(1.0, 2.0));
  for (std::size_t size = 0; size < file.size(); ++size) {
    CHECK_THROWS_AS(read_as(file.substr(0, size), Kind::float64), ArgumentError);
  }
}

TEST_CASE("a written struct reads back with its data aligned") {
  const std::string order =
      R"({"side": -1, "strike": 9.5, "at": {"x": 1, "y": 2}, "tags": [1, 2]})";
  const std::vector<Port> ports{{"result", {order_element(), 0}}};
  std::vector<Column> columns;
  columns.push_back(column_of(ports[0].type, {order}));
  const std::string file = cli::npy_of({ports, columns}, cli::RowAxis::none);
  CHECK(read_as(file, order_element()) == order);
  CHECK((file.size() - order_element().size_bytes) % 64 == 0);
}

TEST_CASE("a map's results are stacked with NaN for the rows that failed") {
  const std::vector<Port> ports{{"y", Type::of(Kind::float32, 1)}, {"word", Type::string()}};
  std::vector<Column> columns;
  columns.push_back(column_of(ports[0].type, {"[]", "[1,2]"}));
  columns.push_back(column_of(ports[1].type, {"", "\xC3\xA9t"}));
  const std::map<std::int64_t, Failure> failures{{0, {}}};

  const std::string file = cli::npy_of({ports, columns, 2, &failures}, cli::RowAxis::first);
  CHECK(read_as(file, {Kind::record, 8, 4, {{"y", 0, Element::of(Kind::float32), {2}}}}) ==
        R"([{"y": ["NaN", "NaN"]}, {"y": [1, 2]}])");
  CHECK_THAT(file, Contains("U2'") && Catch::EndsWith(raw(U'\u00E9', U't')));
  CHECK_THROWS_WITH(cli::npy_of({ports, columns, 2}, cli::RowAxis::first),
                    Contains("y has both (0,) and (2,)"));
}

}  // namespace
}  // namespace kernelcast::testing
