// Reading tables as people save them.
#include <catch2/catch.hpp>

#include "cli/table_reader.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

Port number(std::string name, Kind kind = Kind::float64) {
  return {std::move(name), Type::of(kind)};
}

/// The arguments of each row, as in "1 2|3 4|".
std::string read(std::string_view content,
                 const std::vector<Port>& ports = {number("x"), number("y")}) {
  const cli::TableText text(content, "t.csv");
  std::vector<cli::Feed> feeds = cli::feeds_of(ports);
  const cli::Table table(text, cli::match_columns(feeds, ports, text, "add one"));
  const auto arguments = cli::read_arguments(table, feeds, ports);
  std::string rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const Column& column : arguments.columns) {
      rows += json_of(column.type(), column.row(static_cast<std::int64_t>(row))) + ' ';
    }
    rows.back() = '|';
  }
  return rows;
}

std::string array(std::string_view content, std::uint32_t rank) {
  return json_of(cli::read_array({content, "t.csv"}, {"x", Type::of(Kind::float64, rank)}));
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST_CASE("a table gives the same rows however it was saved") {
  const std::string content = GENERATE(
      as<std::string>(), "x,y\n1.5,2\n-3,4\n", "x,y\r\n1.5,2\r\n-3,4", "x,y\r1.5,2\r-3,4\r",
      "\xEF\xBB\xBFx,y\n1.5,2\n-3,4\n", "x\ty\n1.5\t2\n-3\t4\n", "x;y\n1,5;2\n-3;4\n",
      "x\ty\n1,5\t2\n-3\t4\n", "sep=;\r\nx;y\r\n1,5;2\r\n-3;4\r\n", "sep=:\nx:y\n1.5:2\n-3:4\n",
      "\"x\",\"y\"\n\"1,5\",\"2\"\n\"-3\",\"4\"\n", " x , \"y\" \n 1.5 ,\t2\n-3\xC2\xA0, \" 4\" \n",
      "X,Y\n1.5,2\n-3,4\n", "y,x\n2,1.5\n4,-3\n", "# x,y\n1.5,2\n-3,4\n",
      ",note,x,note,y\n0,\"a,\n\"\"b\"\"\",1.5,5\" pipe,2\n1,,-3,,4\n",
      "\n\nx,y\n\n1.5,2\n,\n \n-3,4\n,,,\n\x1A", "x,y,\n1.5,2,\n-3,4\n", "x,y\n1.5,2,,\n-3,4,\n",
      "Sweep of x, y; 2nd try\n\"Draft\n\nx;y\n1,5;2\n-3;4\n",
      "x;y\n15e-1;+2\n\xE2\x88\x92"
      "3;4,0\n",
      utf16(u"\uFEFFx\ty\r\n1.5\t2\r\n-3\t4\r\n", false), utf16(u"\uFEFFx,y\n1.5,2\n-3,4", true));
  INFO(content);
  CHECK(read(content) == "1.5 2|-3 4|");
}

TEST_CASE("a mark that may group thousands is read only when other numbers settle it") {
  CHECK(read("x,y\n1.234,2\n") == "1.234 2|");
  CHECK(read("x;y\n1,234;2,5\n") == "1.234 2.5|");
  CHECK(read("x;y\n1.234;0.125\n") == "1.234 0.125|");
  CHECK(read("x;y\n1.234;1.234,5\n") == "1234 1234.5|");
  CHECK(read("x,y\n\"1,234\",\"1,234,567\"\n") == "1234 1234567|");
  CHECK(read("x;y\n1 234,5;1\xE2\x80\xAF"
             "000\n") == "1234.5 1000|");
  const auto* content = GENERATE("x;y\n2;1,234\n", "x;y\n2;1.234\n", "x,y\n2,\"1,234\"\n",
                                 "x;y\n2,5;1.234\n", "x,y\n2.5,\"1,234\"\n", "x\ty\n2\t-1,234\n");
  CHECK_THROWS_WITH(read(content), Contains("t.csv: row 2, column 2 (y)") && Contains("ambiguous"));
  CHECK_THROWS_WITH(read("n\n1.000\n", {number("n", Kind::int32)}), Contains("ambiguous"));
}

TEST_CASE("what is wrong with a table is told with its row and column") {
  const auto [content, message] = GENERATE(table<std::string, std::string>({
      {"x,y,x\n1,2,3\n", "row 1, column 3: both this column and column 1 are named x"},
      {"Title\n\nx,y\n1,2\n1,5,2\n", "row 5, column 3: the row has 3 cells, but the header has 2"},
      {"x,y,z\n1,2\n", "row 2, column 3 (z): the row has 2 cells"},
      {"x,y,z\n1,2,\"a\n3,4,b\n", "row 2, column 3 (z): its quote is never closed"},
      {"x,y,z\n1,2,\"a\n3,4,\"b\"\n", "row 2, column 3 (z): its quote is not closed"},
      {"x,y\n1,\n", "row 2, column 2 (y): the cell is empty"},
      {"x,y\n1,2\n5%,2\n", "row 3, column 1 (x): \"5%\" is not a number"},
      {"x;y\n1,2,3;2\n", "row 2, column 1 (x): \"1,2,3\" is not a number"},
      {"Title\nx;z\n1;2\n", "no column named y: row 2 has \"x\", \"z\"; add one"},
      {"\n \n", "t.csv is empty"},
      {"PK\x03\x04", "save it as CSV"},
      {utf16(u"x,y\n", false), "NUL bytes"},
      {utf16(u"\uFEFFx,y\n", false) + "1", "damaged"},
  }));
  CHECK_THROWS_WITH(read(content), Contains(message));
}

TEST_CASE("a table with one column keeps its commas") {
  CHECK(read("Title\nx\n1,5\n\n2\n", {number("x")}) == "1.5|2|");
  CHECK(read("s\na, b\n\"\"\n", {{"s", Type::string()}}) == R"("a, b"|""|)");
  CHECK_THROWS_WITH(read("x\n100,200,300\n", {number("x")}), Contains("several cells"));
}

TEST_CASE("names that differ only in case each get their own column") {
  const std::vector<Port> ports{number("t"), number("T")};
  CHECK(read("T,t\n1,2\n", ports) == "2 1|");
  CHECK_THROWS_WITH(read("t\n1\n", ports), Contains("no column named T"));
  CHECK_THROWS_WITH(read("AB\n1\n", {number("ab"), number("Ab")}), Contains("may mean ab or Ab"));
}

TEST_CASE("cells hold strings and lists and a struct comes by field or whole") {
  const std::vector<Port> ports{{"s", Type::string()}, {"v", Type::of(Kind::int32, 1)}};
  CHECK(read("s,v\n\" a \",\"[1,2]\"\n,[]\n", ports) == R"(" a " [1, 2]|"" []|)");
  CHECK_THROWS_WITH(read("s,v\ncaf\xE9,[]\n", ports),
                    Contains("column 1 (s)") && Contains("UTF-8"));
  CHECK_THROWS_WITH(read("s,v\na,[[1]]\n", ports), Contains("is int32[1,1], but the kernel takes"));

  const std::vector<Port> order{{"o", {order_element(), 0}}};
  const std::string json = R"({"side": 1, "strike": 9.5, "at": {"x": 3, "y": 4}, "tags": [5, 6]})";
  CHECK(read("Strike;o.side;at.y;at.x;tags\n9,5;1;4;3;[5,6]\n", order) == json + '|');
  CHECK(read("id\to\n7\t" + json, order) == json + '|');
  CHECK_THROWS_WITH(read("strike;side;at.y;at.x;tags\n9;1;4;3;[5]\n", order),
                    Contains("the kernel takes int16[2]"));
}

TEST_CASE("a file of numbers is an array with or without a header") {
  const auto* content = GENERATE("1.5\n2\n", "1.5,2\n", "Readings, May\nvalue\n1.5\n\n2\n",
                                 "t;X\n0;1,5\n1;2\n", "x\n1,5\n2\n", "1,5;2");
  CHECK(array(content, 1) == "[1.5, 2]");
  const auto* grid = GENERATE("1.5,2\n3,4\n", "a;b\r\n1,5;2\r\n3;4\r\n", "Title\n1.5\t2\n3\t4");
  CHECK(array(grid, 2) == "[[1.5, 2], [3, 4]]");
}

TEST_CASE("a file of numbers loses none to a guess") {
  CHECK_THROWS_WITH(array("", 1), Contains("is empty"));
  CHECK_THROWS_WITH(array("one\ntwo\n", 2), Contains("holds no numbers"));
  CHECK_THROWS_WITH(array("day,x\nMon,1\nTue,2\nTotal:,3\n", 1),
                    Contains("row 4, column 1 (day): this row may be a total"));
  CHECK(array("nan\n1\n", 1) == R"(["NaN", 1])");
  CHECK_THROWS_WITH(array("1O\n2\n", 1), Contains("row 1, column 1"));
  CHECK_THROWS_WITH(array("NA\n2\n", 1), Contains("row 1, column 1"));
  CHECK_THROWS_WITH(array("1,5\n2,5\n", 1), Contains("if its commas are decimal marks"));
  CHECK_THROWS_WITH(array("1,2\n3\n4,5\n", 2), Contains("row 2, column 2"));
  CHECK_THROWS_WITH(array("1,\n3,\n4,5\n", 2), Contains("row 3, column 2"));
}

}  // namespace
}  // namespace kernelcast::testing
