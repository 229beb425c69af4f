// Numbers and values, from text and back.
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "cli/numbers.hpp"
#include "cli/text.hpp"
#include "cli/value_reader.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

std::string reprinted(std::string_view text, Kind kind) {
  std::string out;
  cli::append_number(out, kind, cli::read_value(text, Type::of(kind)).data.data());
  return out;
}

std::string as_json(std::string_view text, const Type& type) {
  return json_of(cli::read_value(text, type));
}

TEST_CASE("integers are exact up to their type's limits and refused beyond them") {
  CHECK(reprinted("-9223372036854775808", Kind::int64) == "-9223372036854775808");
  CHECK(reprinted("18446744073709551615", Kind::uint64) == "18446744073709551615");
  CHECK(reprinted("+0x7f", Kind::int8) == "127");
  CHECK(reprinted("-0", Kind::uint8) == "0");
  CHECK_THROWS_WITH(reprinted("128", Kind::int8), Contains("int8, which holds -128 to 127"));
  CHECK_THROWS_WITH(reprinted("-1", Kind::uint64), Contains("doesn't fit uint64"));
  CHECK_THROWS_WITH(reprinted("18446744073709551616", Kind::uint64), Contains("doesn't fit"));
}

TEST_CASE("an integer may be written as a float only if that is exactly whole") {
  CHECK(reprinted("1e6", Kind::int32) == "1000000");
  CHECK(reprinted("-3.0", Kind::int32) == "-3");
  CHECK(reprinted("0.0e999999999999999999999", Kind::int32) == "0");
  CHECK(reprinted("1200e-2", Kind::int32) == "12");
  CHECK(reprinted("9.007199254740993e15", Kind::int64) == "9007199254740993");
  const auto* text = GENERATE("2.5", "1.00000000000000000001", "1e-400", "nan", "inf", "--1", "",
                              "0x", "1 2", "0.99999999999999999999");
  CHECK_THROWS_WITH(reprinted(text, Kind::int64), Contains("not a whole number"));
}

TEST_CASE("a float is rounded once to its own type and printed in its shortest form") {
  // Through a double this would land on a tie, and round down.
  CHECK(reprinted("1.00000005960464477539062501", Kind::float32) == "1.0000001");
  CHECK(reprinted("0.1", Kind::float32) == "0.1");
  CHECK(reprinted("0.30000000000000004", Kind::float64) == "0.30000000000000004");
  CHECK(reprinted("-.5", Kind::float64) == "-0.5");
  CHECK(reprinted("5e-324", Kind::float64) == "5e-324");
  CHECK(reprinted("1e-999", Kind::float64) == "0");
  CHECK(reprinted("-Infinity", Kind::float64) == "-inf");
  CHECK_THROWS_WITH(reprinted("1e39", Kind::float32), Contains("too large for float32"));
  CHECK_THROWS_WITH(reprinted("+-1", Kind::float64), Contains("not a number"));
}

TEST_CASE("bools and complex numbers are read as people write them") {
  CHECK(reprinted("TRUE", Kind::boolean) == "true");
  CHECK(reprinted("0", Kind::boolean) == "false");
  CHECK_THROWS_WITH(reprinted("2", Kind::boolean), Contains("neither true nor false"));
  CHECK(reprinted("1+2j", Kind::complex128) == "1+2j");
  CHECK(reprinted("(-1e-3-2e+2j)", Kind::complex64) == "-0.001-200j");
  CHECK(reprinted("-1e-2j", Kind::complex128) == "0-0.01j");
  CHECK(reprinted("3", Kind::complex128) == "3+0j");
  CHECK(reprinted(R"({"real": 1, "imag": -2})", Kind::complex128) == "1-2j");
  CHECK_THROWS_WITH(reprinted("1+2", Kind::complex128), Contains("such as 1+2j"));
}

TEST_CASE("lists become arrays of any rank unless they are ragged") {
  const Type matrix = Type::of(Kind::int64, 2);
  CHECK(as_json(" [[1,2],\n[3, 9007199254740993]]", matrix) == "[[1, 2], [3, 9007199254740993]]");
  CHECK(cli::read_value("[]", matrix).extents == std::vector<std::int64_t>{0, 0});
  CHECK_THROWS_WITH(as_json("[[1,2],[3]]", matrix), Contains("a list of 2 items, but found"));
  CHECK_THROWS_WITH(as_json("[1,[2]]", matrix), Contains("expected a number"));
  CHECK_THROWS_WITH(as_json("[1 2]", matrix), Contains("a comma or ] at character 4"));
}

TEST_CASE("a struct is read by field name and every field is needed") {
  const Type order{order_element(), 0};
  CHECK(as_json(R"({"tags": [1,2], "at": {"y": 2, "x": 1}, "strike": 9.5, "s\u0069de": -1})",
                order) == R"({"side": -1, "strike": 9.5, "at": {"x": 1, "y": 2}, "tags": [1, 2]})");
  CHECK_THROWS_WITH(as_json(R"({"side": 1})", order), Contains("field strike is missing"));
  CHECK_THROWS_WITH(as_json(R"({"sid": 1})", order), Contains("\"sid\" is not a field"));
  CHECK_THROWS_WITH(as_json(R"({"side": 1, "side": 1})", order), Contains("given twice"));
  CHECK_THROWS_WITH(as_json(R"({"side": 300})", order), Contains("field side: \"300\""));
}

TEST_CASE("strings are taken as typed and bytes also as a list") {
  CHECK(as_json(" [1] ", Type::string()) == R"(" [1] ")");
  CHECK(as_json("AB", Type::bytes()) == "[65, 66]");
  CHECK(as_json("[0, 255]", Type::bytes()) == "[0, 255]");
}

TEST_CASE("no value makes invalid JSON") {
  const Type reals = Type::of(Kind::float64, 1);
  const std::string json = as_json("[nan, inf, -inf, -0, 1e300]", reals);
  CHECK(json == R"(["NaN", "Infinity", "-Infinity", -0.0, 1e+300])");
  CHECK(as_json(json, reals) == json);
  CHECK(nlohmann::json::parse(json_string("a\"\\\n\x01 \xC3\xA9 \xFF\xED\xA0")) ==
        "a\"\\\n\x01 \xC3\xA9 \uFFFD\uFFFD\uFFFD");
}

TEST_CASE("printable text holds nothing that steers a terminal") {
  CHECK(printable("\x1B[2Jcaf\xC3\xA9\xC2\x9B\x9B\n") == "\\x1b[2Jcaf\xC3\xA9\\xc2\\x9b\\x9b\\x0a");
}

}  // namespace
}  // namespace kernelcast::testing
