// Kernels whose parameters, structs, shapes, names or results are as large as may be, and larger.
#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/kernels.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/limits.hpp"

namespace kernelcast::testing {
namespace {

/// In `pattern`, {0} is each number from 1 to `count`, and {1} the one before it.
std::string repeated(std::size_t count, std::string_view pattern) {
  std::string text;
  for (std::size_t number = 1; number <= count; ++number)
    text += fmt::format(fmt::runtime(pattern), number, number - 1);
  return text;
}

struct Sized {
  std::string code;
  std::string shapes;
};

void check_limit(std::size_t limit, const std::function<Sized(std::size_t)>& make) {
  CompilerClient compiler;
  const auto define = [&](std::size_t size) {
    const auto [code, shapes] = make(size);
    compiler.define(c_text(code), {.shapes = shapes});
  };
  CHECK_THROWS_AS(define(limit + 1), LimitError);
  CHECK_NOTHROW(define(limit));
}

TEST_CASE("a kernel has up to 1024 parameters") {
  check_limit(max_slots, [](std::size_t count) {
    return Sized{"int f(int x" + repeated(count - 1, ", int x{0}") + ") { return x; }"};
  });
}

TEST_CASE("a struct has up to 4096 fields") {
  check_limit(max_struct_fields, [](std::size_t count) {
    return Sized{"struct S {" + repeated(count, "int x{0};") +
                 "}; int f(struct S s) { return s.x1; }"};
  });
}

TEST_CASE("structs nest up to 32 deep") {
  check_limit(max_struct_nesting, [](std::size_t depth) {
    return Sized{"typedef int S0;" + repeated(depth, "typedef struct {{ S{1} in; }} S{0};") +
                 fmt::format("int f(S{} s) {{ return 1; }}", depth)};
  });
}

TEST_CASE("a struct that doubles at each level is refused without being spelled out") {
  const std::string code = "typedef char S0;" +
                           repeated(30, "typedef struct {{ S{1} a, b; }} S{0};") +
                           "int f(const S30* s, long n) { return 1; }";
  CHECK_THROWS_AS(CompilerClient().define(c_text(code), {}), LimitError);
}

constexpr const char* takes_array = "double f(const double* x) { return x[0]; }";

TEST_CASE("an array has up to 32 axes") {
  check_limit(max_rank,
              [](std::size_t rank) { return Sized{takes_array, "x" + repeated(rank, "[1]")}; });
}

TEST_CASE("a shape is limited in its nesting and its terms and its length") {
  check_limit(max_shape_nesting, [](std::size_t depth) {
    return Sized{takes_array, "x[" + std::string(depth, '(') + "1" + std::string(depth, ')') + "]"};
  });
  check_limit(max_extent_terms / 2, [](std::size_t operands) {
    return Sized{takes_array, "x[1" + repeated(operands - 1, "+1") + "]"};
  });
  check_limit(max_shapes_bytes, [](std::size_t length) {
    return Sized{takes_array, "x[1]" + std::string(length - 4, ' ')};
  });
}

TEST_CASE("the name of a kernel or a parameter has up to 4096 bytes") {
  check_limit(max_name_bytes, [](std::size_t length) {
    return Sized{"void " + std::string(length, 'f') + "(void) {}"};
  });
  check_limit(max_name_bytes, [](std::size_t length) {
    return Sized{"void f(int " + std::string(length, 'x') + ") {}"};
  });
}

TEST_CASE("an output beyond any memory is a LimitError and the worker goes on") {
  Client client;
  const auto cube = client.define<std::vector<double>(long)>(
      c_text("void cube(long n, double* y) { y[0] = 1; }"), {.shapes = "out y[n*n*n]"});
  // Over any host's memory, over the limit on a value, over any array, and over 64 bits.
  for (const long side : {5'000L, 10'000L, 1'000'000L, 10'000'000L}) {
    CAPTURE(side);
    CHECK_THROWS_AS(client.submit(cube, side).get(), LimitError);
  }
  CHECK(client.submit(cube, 1).get() == std::vector{1.0});
}

}  // namespace
}  // namespace kernelcast::testing
