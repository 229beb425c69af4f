// What is written: results in each format, and the progress line.
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "cli/map_report.hpp"
#include "cli/progress.hpp"
#include "cli/task_report.hpp"
#include "cli/value_reader.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using cli::Format;

/// Results that own their parts.
struct Made {
  Made& add(const std::string& name, const Type& type, const std::vector<std::string>& rows) {
    ports.push_back({name, type});
    columns.emplace_back(type);
    for (const std::string& row : rows) columns.back().append(cli::read_value(row, type).view());
    return *this;
  }

  [[nodiscard]] cli::Results results() const {
    return {ports, columns, columns.front().rows(), &failures};
  }
  [[nodiscard]] std::string file(Format format) const { return cli::task_file(results(), format); }

  std::vector<Port> ports;
  std::vector<Column> columns;
  std::map<std::int64_t, Failure> failures;
};

cli::Table table_of(std::string_view content) {
  const cli::TableText text(content, "t.csv");
  return {text, text.find_header([](auto) { return cli::HeaderFit{0, true}; })};
}

constexpr const char* order =
    R"({"side": -1, "strike": 9.5, "at": {"x": 1, "y": 2}, "tags": [1, 2]})";

TEST_CASE("each kind of result has a CSV form") {
  const auto csv = [](const Type& type, const std::string& value) {
    return Made().add("result", type, {value}).file(Format::csv);
  };
  CHECK(csv(Type::of(Kind::float64), "-2.5") == "result\n-2.5\n");
  CHECK(csv(Type::of(Kind::complex64), "-1+2j") == "result\n(-1+2j)\n");
  CHECK(csv(Type::of(Kind::int8, 1), "[1,2]") == "1\n2\n");
  CHECK(csv(Type::of(Kind::int8, 2), "[[1,2],[3,4]]") == "1,2\n3,4\n");
  const std::string row = "-1,9.5,1,2,\"[1, 2]\"\n";
  CHECK(csv({order_element(), 1}, fmt::format("[{0},{0}]", order)) ==
        "side,strike,at.x,at.y,tags\n" + row + row);
  CHECK_THROWS_WITH(cli::check_task_format({{{"r", Type::of(Kind::int8, 3)}}}, Format::csv),
                    Contains("use .npy or .json"));
}

TEST_CASE("a tuple is a list in JSON and columns in CSV") {
  const Type list = Type::of(Kind::int32, 1);
  Made arrays;
  arrays.add("t", list, {"[1]"}).add("y", list, {"[2,3]"});
  CHECK(arrays.file(Format::csv) == "t,y\n1,2\n,3\n");
  arrays.add("word", Type::string(), {"ok"});
  CHECK(arrays.file(Format::csv) == "t,y,word\n\"[1]\",\"[2, 3]\",ok\n");
  CHECK(arrays.file(Format::json) == "[[1], [2, 3], \"ok\"]\n");
}

TEST_CASE("a kernel's text never becomes a formula or a number or a date") {
  const auto [text, cell] = GENERATE(table<std::string, std::string>({
      {"=1+1", "\"'=1+1\""},
      {"+1", "\"'+1\""},
      {"-1", "\"'-1\""},
      {"@a", "\"'@a\""},
      {"\tx", "\"'\tx\""},
      {"\rx", "\"'\rx\""},
      {" =a", "\"' =a\""},
      {"a;=b", "\"a;=b\""},
      {"007", "\"'007\""},
      {"1e5", "\"'1e5\""},
      {"($5)", "\"'($5)\""},
      {"Mar 1", "\"'Mar 1\""},
      {"TRUE", "\"'TRUE\""},
      {"3 apples", "3 apples"},
      {"E2", "E2"},
      {"say \"hi\"", R"("say ""hi""")"},
      {"a-b", "a-b"},
  }));
  CHECK(Made().add("r", Type::string(), {text}).file(Format::csv) == "r\n" + cell + '\n');
}

TEST_CASE("a map's table has its own columns then the result's then error") {
  const cli::Table table = table_of("id,result,error\n\"007\",=A1,\n-1,\"a,b\",old\n");
  Made made;
  made.add("result", Type::of(Kind::float64), {"-0.5", "0"});
  made.failures[1] = {FailureKind::kernel, "=boom"};
  const cli::MapReport report(table, made.ports, false);

  CHECK(report.csv(made.results()) ==
        "id,result,error,result_2,error_2\n\"007\",=A1,,-0.5,\n-1,\"a,b\",old,,\"'=boom\"\n");
  CHECK(report.renamings().size() == 2);
  CHECK(nlohmann::json::parse(report.json(made.results(), {}, {})) == R"([
    {"id": "007", "result": "=A1", "error": "", "result_2": -0.5, "error_2": null},
    {"id": "-1", "result": "a,b", "error": "old", "result_2": null, "error_2": "=boom"}])"_json);
}

TEST_CASE("a map's table opens in the spreadsheet that saved its input") {
  const cli::Table table = table_of("\xEF\xBB\xBFside;name\r\n1,5;Zo\xC3\xAB\r\n");
  Made made;
  made.add("o", {order_element(), 0}, {order});
  CHECK(cli::MapReport(table, made.ports, true).csv_file(made.results()) ==
        "\xEF\xBB\xBFside;name;o.side;strike;at.x;at.y;tags;error\n"
        "1,5;Zo\xC3\xAB;-1;9,5;1;2;\"[1, 2]\";\n");
}

TEST_CASE("the progress line shows rows and rate and time left within the terminal's width") {
  const std::chrono::seconds elapsed(10);
  CHECK(cli::progress_line(250, 1000, elapsed, 80) ==
        "[#####               ]  25%  250/1000 rows  25.0 rows/s  0:30 left");
  CHECK(cli::progress_line(0, 1000, elapsed, 30) == "  0%  0/1000 rows");
  CHECK(cli::progress_line(250, 1000, elapsed, 10).size() == 9);
}

}  // namespace
}  // namespace kernelcast::testing
