// The grammar of `shapes`.
#include "kernel_registry/shapes.hpp"

#include <catch2/catch.hpp>

#include <kernelcast/error.hpp>

namespace kernelcast {
namespace {

std::string postfix(const std::string& extent) {
  const auto shapes = parse_shapes("x[" + extent + "]");
  std::string text;
  for (const auto& term : shapes.at(0).axes->at(0)) {
    if (term.op == Term::Op::number) {
      text += std::to_string(term.number);
    } else if (term.op == Term::Op::variable) {
      text += term.name;
    } else {
      text += std::string_view("..+-*/").at(static_cast<std::size_t>(term.op));
    }
  }
  return text;
}

TEST_CASE("Shapes give each parameter a direction and axes and a trim") {
  const auto shapes = parse_shapes(" a[m, k]\n inout y[n], out hits[cap]:return; in o[] out c");
  REQUIRE(shapes.size() == 5);
  CHECK(shapes[0].name == "a");
  CHECK(!shapes[0].direction);
  CHECK(shapes[0].axes->size() == 2);
  CHECK(shapes[1].direction == Role::inout);
  CHECK(shapes[2].direction == Role::output);
  CHECK(shapes[2].trim == "return");
  CHECK(shapes[3].direction == Role::input);
  CHECK(shapes[3].axes->empty());
  CHECK(!shapes[4].axes);
  CHECK(parse_shapes("  ").empty());
  CHECK(parse_shapes("a[m][k]")[0].axes == shapes[0].axes);
}

TEST_CASE("Extents in shapes have the precedence of C") {
  CHECK(postfix("a+b*2") == "ab2*+");
  CHECK(postfix("(a+b)*2") == "ab+2*");
  CHECK(postfix("a-b-c") == "ab-c-");
  CHECK(postfix("n*(n+1)/2") == "nn1+*2/");
}

TEST_CASE("Parameters in shapes may be called in and out") {
  const auto shapes = parse_shapes("in[n] out out[n]");
  REQUIRE(shapes.size() == 2);
  CHECK(shapes[0].name == "in");
  CHECK(!shapes[0].direction);
  CHECK(shapes[1].name == "out");
  CHECK(shapes[1].direction == Role::output);
}

TEST_CASE("Shapes that don't parse are refused with the place") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {"x[n", "expected ',' or ']' at the end"},
      {"x[n+]", "expected a name or a number at \"]\""},
      {"x[2n]", "expected ',' or ']' at \"n]\""},
      {"x[(n]", "expected ')'"},
      {"x(n)", "expected '[' after x at \"(n)\""},
      {"output y[n]", "expected '[' after output"},
      {"x[n] out", "expected a parameter's name at the end"},
      {"out y[n]:", "expected an output's name or 'return'"},
      {"x[99999999999999999999]", "fits 64 bits"},
      {"x[n] out x[n]", "x is given twice"},
  }));
  CHECK_THROWS_AS(parse_shapes(text), CompileError);
  CHECK_THROWS_WITH(parse_shapes(text), Catch::Contains(message));
}

}  // namespace
}  // namespace kernelcast
