// The text that the command line reads: tables, numbers, and lists and objects.
#include <array>

#include "cli/csv_writer.hpp"
#include "cli/json_writer.hpp"
#include "cli/numbers.hpp"
#include "cli/table_reader.hpp"
#include "cli/value_reader.hpp"
#include "tests/fuzz/fuzzing.hpp"

namespace kernelcast::fuzz {
namespace {

using namespace cli;

/// A map copies its table's cells to its output, where they must say the same.
void check_copy(const Table& table) {
  CsvWriter writer;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (std::size_t column = 0; column < table.columns(); ++column)
      writer.add_unchanged(table.cell(row, column));
    writer.end_row();
  }
  const std::string copy = writer.take();
  CsvScanner scanner(copy, ',');
  Row read;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    require(scanner.next(read) && read.fault.empty() && read.cells.size() == table.columns());
    for (std::size_t column = 0; column < table.columns(); ++column) {
      require(read.cells[column].text() == table.cell(row, column).text());
    }
  }
}

void parse_map_table(ByteSpan input) {
  const std::vector<Port> ports{{"a", take_type(input)}, {"b", Type::of(Kind::float64)}};
  const TableText text(text_of(input), "t.csv");
  std::vector<Feed> feeds = feeds_of(ports);
  const Table table(text, match_columns(feeds, ports, text, ""));
  check_copy(table);
  require(!table.place_of_total() || table.rows() > 1);
  for (const Column& column : read_arguments(table, feeds, ports).columns) {
    require(std::cmp_equal(column.rows(), table.rows()));
  }
}

std::string json_of(const Value& value) {
  std::string json;
  append_json(json, value.type(), value.view());
  return json;
}

Seeds map_table_seeds() {
  using namespace std::string_view_literals;
  Seeds seeds;
  for (const auto table : {"Title\n\nA;b\r\n1,5;1.234,5\r\n"sv, "sep=|\na|b|\n-1e3|inf|x\n"sv,
                           "\xFF\xFE"
                           "a\0\t\0b\0\n\0"
                           "1\0\t\0"
                           "2\0"sv,
                           "a,b,c\n\"1,234,567\",2,\n1,2,Total\n"sv}) {
    seeds.push_back(after(0, bytes_of(table)));
  }
  for (std::size_t type = 0; type < types().size(); ++type) {
    CsvWriter writer;
    writer.add_value(types()[type], sample_of(types()[type]).view());
    seeds.push_back(after(type, bytes_of("a,b\n" + writer.take() + ",1\n")));
  }
  return seeds;
}

void parse_array_table(ByteSpan input) {
  const Type& type = take_type(input);
  if (type.is_string() || type.is_list()) throw ArgumentError("no table is read for these");
  const Value value = read_array({text_of(input), "t.csv"}, {"a", type});
  require(value.data.size() == size_bytes_of(value.type(), value.extents.data()));
}

Seeds array_table_seeds() {
  return {after(5, bytes_of("a\n1.5\n2\n")), after(6, bytes_of("p\tq\n1\t2\n3\t4\n")),
          after(10, bytes_of("x,y\n1.5,2\n"))};
}

void parse_number(ByteSpan input) {
  constexpr int kinds = static_cast<int>(Kind::complex128) + 1;
  const auto kind = static_cast<Kind>(ByteReader(input).get<std::uint8_t>() % kinds);
  const auto rewritten = [&](std::string_view text) {
    alignas(double) std::array<std::byte, 2 * sizeof(double)> number{};
    read_number(text, kind, number.data());
    std::string written;
    append_number(written, kind, number.data());
    return written;
  };
  const std::string once = rewritten(text_of(input.subspan(1)));
  require(surely([&] { return rewritten(once); }) == once);
}

Seeds number_seeds() {
  const auto seed = [](Kind kind, std::string_view text) {
    return after(static_cast<std::size_t>(kind), bytes_of(text));
  };
  return {seed(Kind::boolean, "true"),   seed(Kind::int64, "-12.5e1"),
          seed(Kind::uint8, "255"),      seed(Kind::float32, "nan"),
          seed(Kind::float64, "1e-310"), seed(Kind::complex128, "1-2.5j")};
}

void parse_value(ByteSpan input) {
  const Type& type = take_type(input);
  const Value value = read_value(text_of(input), type);
  require(value.data.size() == size_bytes_of(value.type(), value.extents.data()));
  if (type.is_string() || value.extents.size() != type.rank) return;
  // A lone number that JSON has no word for is written in quotes, and read without.
  const std::string once = json_of(value);
  if (once.starts_with('"')) return;
  require(json_of(surely([&] { return read_value(once, type); })) == once);
}

Seeds value_seeds() {
  Seeds seeds{after(12, bytes_of(R"(['\x41\n', "\ud83d\ude00",])"))};
  for (std::size_t type = 0; type < types().size(); ++type) {
    seeds.push_back(after(type, bytes_of(json_of(sample_of(types()[type])))));
  }
  return seeds;
}

}  // namespace

std::vector<Parser> parsers() {
  constexpr auto of_text = only<FormatError, ArgumentError, LimitError>;
  return {{"map-table", parse_map_table, of_text, map_table_seeds},
          {"array-table", parse_array_table, of_text, array_table_seeds},
          {"number", parse_number, of_text, number_seeds},
          {"value", parse_value, of_text, value_seeds}};
}

}  // namespace kernelcast::fuzz
