// Solving a call's dimensions, and the messages for arguments that don't fit.
#include "kernel_registry/dimensions.hpp"

#include <limits>

#include <catch2/catch.hpp>

#include "signatures.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Message;

/// Only its extents are there, which is all that `solve` may read of an array.
Value shaped(std::vector<std::int64_t> extents) { return {{}, std::move(extents)}; }

template <class T>
Value integer(T value) {
  return {{}, {}, Bytes::copy_of(std::as_bytes(std::span(&value, 1)))};
}

void solve(Dimensions& dimensions, const std::vector<Value>& values) {
  std::vector<ValueView> views;
  views.reserve(values.size());
  for (const Value& value : values) views.push_back(value.view());
  dimensions.solve(views);
}

void check_refused(const Signature& signature, const std::vector<Value>& values,
                   const std::string& message) {
  Dimensions dimensions(signature);
  CHECK_THROWS_MATCHES(solve(dimensions, values), ArgumentError, Message(message));
}

/// (a: int64, b: int64) -> uint8[extent]
Signature sized_by(Extent extent) {
  return {{parameter("a", Kind::int64), parameter("b", Kind::int64),
           parameter("y", Kind::uint8, Role::output, {std::move(extent)})}};
}

std::int64_t length_for(Extent extent, std::int64_t a, std::int64_t b) {
  const Signature signature = sized_by(std::move(extent));
  Dimensions dimensions(signature);
  solve(dimensions, {integer(a), integer(b)});
  return dimensions.extents_of(2)[0];
}

}  // namespace

TEST_CASE("Inputs give the dimensions and the extents of outputs anew for each call") {
  const Signature signature = matmul_signature();
  Dimensions dimensions(signature);
  for (const std::int64_t n : {4, 0, 9}) {
    solve(dimensions, {shaped({2, 3}), shaped({3, n})});
    CHECK(dimensions.value_of(0) == 2);
    CHECK(dimensions.value_of(1) == 3);
    CHECK(dimensions.value_of(2) == n);
    CHECK(dimensions.extents_of(5)[0] == 2);
    CHECK(dimensions.extents_of(5)[1] == n);
  }
}

TEST_CASE("Inputs that disagree are refused with the one that gave the dimension") {
  check_refused(matmul_signature(), {shaped({2, 5}), shaped({3, 4})},
                "argument b is float64[3,4], but the kernel takes float64[k,n] and a gives k = 5");
  check_refused({{parameter("v", Kind::float32, Role::input, {{number(3)}})}}, {shaped({4})},
                "argument v is float32[4], but the kernel takes float32[3]");
  check_refused({{parameter("s", Kind::text, Role::input, {{variable(2)}}),
                  parameter("t", Kind::text, Role::input, {{variable(2)}})},
                 {},
                 {"n"}},
                {shaped({4}), shaped({5})},
                "argument t is string[5], but the kernel takes string[n] and s gives n = 4");
}

TEST_CASE("An extent may use a dimension that a later input gives") {
  const Signature signature{
      {parameter("edges", Kind::float64, Role::input, {{variable(2), number(1), plus}}),
       parameter("counts", Kind::int32, Role::inout, {{variable(2)}})},
      {},
      {"n"}};
  Dimensions dimensions(signature);
  CHECK_NOTHROW(solve(dimensions, {shaped({11}), shaped({10})}));
  check_refused(
      signature, {shaped({10}), shaped({10})},
      "argument edges is float64[10], but the kernel takes float64[n+1] and counts gives n = 10");
}

TEST_CASE("An extent may use an integer that the caller passes") {
  const Signature signature = find_signature();
  Dimensions dimensions(signature);
  CHECK_FALSE(dimensions.reads_value_of(0));
  CHECK(dimensions.reads_value_of(1));
  solve(dimensions, {shaped({100}), integer(7)});
  CHECK(dimensions.extents_of(1)[0] == 7);
  check_refused(signature, {shaped({100}), integer(-2)},
                "output hits is declared as int32[cap], which would have a length of -2, since "
                "cap = -2");
}

TEST_CASE("Extents follow the arithmetic of C") {
  const Term a = variable(0);
  const Term b = variable(1);
  CHECK(length_for({a, b, minus}, 7, 2) == 5);
  CHECK(length_for({a, b, times, number(1), plus}, -7, -2) == 15);
  CHECK(length_for({a, b, over}, 7, 2) == 3);
  CHECK(length_for({a, b, over}, -1, 2) == 0);
  CHECK(length_for({a, b, over}, -6, -1) == 6);
}

TEST_CASE("An extent that overflows or divides by zero is refused") {
  constexpr auto least = std::numeric_limits<std::int64_t>::min();
  constexpr auto most = std::numeric_limits<std::int64_t>::max();
  const Term a = variable(0);
  const Term b = variable(1);
  const auto overflows = Catch::Contains("overflows 64 bits");
  CHECK_THROWS_WITH(length_for({a, b, plus}, most, 1), overflows);
  CHECK_THROWS_WITH(length_for({a, b, minus}, least, 1), overflows);
  CHECK_THROWS_WITH(length_for({a, b, times}, 1LL << 32, 1LL << 32), overflows);
  CHECK_THROWS_WITH(length_for({a, b, over}, least, -1), overflows);
  check_refused(sized_by({a, b, over}), {integer(std::int64_t{4}), integer(std::int64_t{0})},
                "output y is declared as uint8[a/b], which divides by zero, since a = 4 and b = 0");
}

TEST_CASE("A length that doesn't fit its parameter is refused") {
  const Signature narrow{{parameter("x", Kind::float64, Role::input, {{variable(1)}}),
                          parameter("n", Kind::int8, Role::dimension)}};
  Dimensions dimensions(narrow);
  CHECK_NOTHROW(solve(dimensions, {shaped({127})}));
  check_refused(narrow, {shaped({128})},
                "argument x is float64[128], but its length goes in n, whose type int8 holds at "
                "most 127");
  check_refused(
      {{parameter("n", Kind::uint64), parameter("y", Kind::int8, Role::output, {{variable(0)}})}},
      {integer(std::numeric_limits<std::uint64_t>::max())},
      "argument n is 18446744073709551615, which is too large for a length");
}

TEST_CASE("A wrong number of arguments is refused") {
  check_refused(matmul_signature(), {shaped({1, 1})}, "the kernel takes 2 arguments, but got 1");
}

TEST_CASE("Dimensions matter only where an extent is declared") {
  const Signature plain{
      {parameter("a", Kind::int32), parameter("x", Kind::float64, Role::input, {{}})}};
  CHECK_FALSE(Dimensions(plain).matter());
  const Signature constant{{parameter("v", Kind::float32, Role::input, {{number(3)}})}};
  CHECK(Dimensions(constant).matter());
}

}  // namespace kernelcast::testing
