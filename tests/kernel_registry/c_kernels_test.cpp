// Real C kernels, from source to result: each kind of value and each way to declare a shape.
#include <array>
#include <complex>
#include <limits>
#include <numeric>

#include <catch2/catch.hpp>

#include "called_kernel.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using Doubles = std::vector<double>;
using Ints = std::vector<int>;
using Extents = std::vector<std::int64_t>;

const std::string headers = R"(
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
)";

/// `pick` compares, so that a value that was widened with the wrong sign shows.
template <class T>
void check_number_type(const std::string& spelling, const std::string& name) {
  CAPTURE(spelling);
  auto pick = CalledKernel::c(headers + "typedef " + spelling + R"( T;
    T pick(T a, T b, bool low) { return ((long double)a < (long double)b) == low ? a : b; })");
  CHECK(pick.describe() == "(a: " + name + ", b: " + name + ", low: bool) -> " + name);
  constexpr T least = std::numeric_limits<T>::lowest();
  constexpr T most = std::numeric_limits<T>::max();
  CHECK(as<T>(pick({one(least), one(most), one(true)})) == least);
  CHECK(as<T>(pick({one(least), one(most), one(false)})) == most);
}

}  // namespace

TEST_CASE("Every type of number goes in and comes out over its whole range") {
  check_number_type<std::int8_t>("int8_t", "int8");
  check_number_type<std::int16_t>("short", "int16");
  check_number_type<std::int32_t>("int", "int32");
  check_number_type<std::int64_t>("long long", "int64");
  check_number_type<std::uint8_t>("unsigned char", "uint8");
  check_number_type<std::uint16_t>("uint16_t", "uint16");
  check_number_type<std::uint32_t>("unsigned", "uint32");
  check_number_type<std::uint64_t>("uint64_t", "uint64");
  check_number_type<float>("float", "float32");
  check_number_type<double>("double", "float64");
}

TEST_CASE("A kernel takes and returns bool and arrays of it") {
  auto differ = CalledKernel::c(headers + "bool differ(bool a, bool b) { return a != b; }");
  CHECK(as<std::uint8_t>(differ({one(true), one(false)})) == 1);
  CHECK(as<std::uint8_t>(differ({one(true), one(true)})) == 0);

  auto invert = CalledKernel::c(headers + R"(
    void invert(const bool *x, bool *y, int n) { for (int i = 0; i < n; ++i) y[i] = !x[i]; })",
                                "x[n] out y[n]");
  using Flags = std::vector<std::uint8_t>;
  CHECK(elements_of<std::uint8_t>(invert({many(Flags{1, 0, 0})})) == Flags{0, 1, 1});
}

TEST_CASE("A C kernel takes and returns complex numbers") {
  auto product = CalledKernel::c(headers + R"(
    float complex product(float complex a, double complex b) { return a * b; })");
  CHECK(product.describe() == "(a: complex64, b: complex128) -> complex64");
  CHECK(as<std::complex<float>>(
            product({one(std::complex(1.0F, 2.0F)), one(std::complex(3.0, 4.0))})) ==
        std::complex(-5.0F, 10.0F));
}

TEST_CASE("A kernel may take nothing and return nothing") {
  CHECK(as<int>(CalledKernel::c("int answer(void) { return 42; }")({})) == 42);
  CHECK(CalledKernel::c("void ignore(int x) {}").call({one(1)}).empty());
}

TEST_CASE("A dimension is filled in from its array even when that is empty") {
  auto norm = CalledKernel::c(headers + R"(
    double norm(const double *x, size_t n) {
      double sum = 0;
      for (size_t i = 0; i < n; ++i) sum += x[i] * x[i];
      return sqrt(sum);
    })",
                              "x[n]");
  CHECK(norm.describe() == "(x: float64[n]) -> float64");
  CHECK(as<double>(norm({many(Doubles{3, 4})})) == 5);
  CHECK(as<double>(norm({many(Doubles(10'000, 2))})) == 200);
  CHECK(as<double>(norm({many(Doubles{})})) == 0);
}

TEST_CASE("An output is sized by arithmetic on the dimensions") {
  auto diff = CalledKernel::c(headers + R"(
    void diff(const double *x, size_t n, double *y) {
      for (size_t i = 1; i < n; ++i) y[i - 1] = x[i] - x[i - 1];
    })",
                              "x[n] out y[n-1]");
  CHECK(elements_of<double>(diff({many(Doubles{1, 4, 9})})) == Doubles{3, 5});
  CHECK(diff({many(Doubles{1})}).extents == Extents{0});
  CHECK_THROWS_MATCHES(diff({many(Doubles{})}), ArgumentError,
                       Catch::Message("output arg2 is declared as float64[arg1-1], which would "
                                      "have a length of -1, since arg0 gives arg1 = 0"));
}

TEST_CASE("An inout array comes back as a changed copy") {
  auto saxpy = CalledKernel::c(headers + R"(
    void saxpy(float a, const float *x, float *y, size_t n) {
      for (size_t i = 0; i < n; ++i) y[i] += a * x[i];
    })",
                               "x[n] inout y[n]");
  using Floats = std::vector<float>;
  CHECK(elements_of<float>(saxpy({one(2.0F), many(Floats{1, 2}), many(Floats{10, 20})})) ==
        Floats{12, 24});
  CHECK(saxpy({one(2.0F), many(Floats{}), many(Floats{})}).extents == Extents{0});
  CHECK_THROWS_AS(saxpy({one(2.0F), many(Floats{1, 2}), many(Floats{10})}), ArgumentError);
}

TEST_CASE("A kernel that writes to an input leaves the argument as it was") {
  auto spoil = CalledKernel::c("int spoil(int *x, int n) { return x[n - 1] += x[0]; }", "in x[n]");
  CHECK(as<int>(spoil({many(Ints{1, 2, 3})})) == 4);
}

TEST_CASE("A returned C string is copied") {
  auto rest = CalledKernel::c("const char *rest(const char *text) { return text + 1; }");
  CHECK(string_of(rest({characters("kernel")})) == "ernel");
}

TEST_CASE("Outputs start zeroed on every call and follow the returned value") {
  auto count = CalledKernel::c(R"(
    int count(const int *x, int n, int *bins, double *sum, int *calls) {
      for (int i = 0; i < n; ++i) { ++bins[x[i]]; *sum += x[i]; }
      ++*calls;
      return n;
    })",
                               "x[n] out bins[3] out sum[] inout calls[]");
  for (int round = 0; round < 2; ++round) {
    const Values results = count.call({many(Ints{2, 0, 2}), one(10)});
    REQUIRE(results.size() == 4);
    CHECK(as<int>(results[0]) == 3);
    CHECK(elements_of<int>(results[1]) == Ints{1, 0, 2});
    CHECK(as<double>(results[2]) == 4);
    CHECK(as<int>(results[3]) == 11);
  }
}

TEST_CASE("A matrix product takes its shapes from its declaration") {
  auto matmul = CalledKernel::c(headers + R"(
    void matmul(size_t m, size_t k, size_t n,
                const double a[m][k], const double b[k][n], double c[m][n]) {
      for (size_t i = 0; i < m; ++i)
        for (size_t p = 0; p < k; ++p)
          for (size_t j = 0; j < n; ++j) c[i][j] += a[i][p] * b[p][j];
    })",
                                "out c");
  CHECK(matmul.describe() == "(a: float64[m,k], b: float64[k,n]) -> float64[m,n]");
  const Value c =
      matmul({many(Doubles{1, 2, 3, 4, 5, 6}, {2, 3}), many(Doubles{1, 10, 100}, {3, 1})});
  CHECK(c.extents == Extents{2, 1});
  CHECK(elements_of<double>(c) == Doubles{321, 654});
  CHECK(elements_of<double>(matmul({many(Doubles{}, {2, 0}), many(Doubles{}, {0, 1})})) ==
        Doubles{0, 0});
}

TEST_CASE("Arrays of rank 3 and 4 keep their order and dimensions of any width are filled in") {
  auto fold = CalledKernel::c(headers + R"(
    void fold(const int *x, int *y, uint8_t a, short b, int c, long d) {
      for (long i = 0; i < a * b * c * d; ++i) y[i / d] += x[i];
    })",
                              "x[a,b,c,d] out y[a,b,c]");
  Ints x(24);
  std::iota(x.begin(), x.end(), 0);
  const Value y = fold({many(x, {2, 1, 3, 4})});
  CHECK(y.extents == Extents{2, 1, 3});
  CHECK(elements_of<int>(y) == Ints{6, 22, 38, 54, 70, 86});
  CHECK_THROWS_WITH(fold({many(Ints(256), {256, 1, 1, 1})}), Contains("holds at most 255"));
}

TEST_CASE("Structs go in and out through pointers to one value") {
  struct Option {
    double spot;
    double strike;
  };
  struct Greeks {
    double value;
    float delta;
  };
  auto price = CalledKernel::c(R"(
    typedef struct { double spot, strike; } Option;
    typedef struct { double value; float delta; } Greeks;
    void price(const Option *o, Greeks *g) {
      if (o->spot > o->strike) *g = (Greeks){o->spot - o->strike, 1};
    })",
                               "o[] out g[]");
  CHECK(price.describe() ==
        "(o: {spot: float64, strike: float64}) -> {value: float64, delta: float32}");
  CHECK(as<Greeks>(price({one(Option{110, 100})})).value == 10);
  CHECK(as<Greeks>(price({one(Option{110, 100})})).delta == 1);
  CHECK(as<Greeks>(price({one(Option{90, 100})})).delta == 0);
}

TEST_CASE("Structs nest and hold fixed arrays and enums and go by value") {
  struct Corner {
    std::int16_t at;
    float weight;
  };
  struct Shape {
    std::uint32_t side;
    std::array<Corner, 2> corners;
    std::array<std::array<double, 2>, 2> turn;
  };
  auto flip = CalledKernel::c(R"(
    enum Side { left, right = 5 };
    struct Corner { short at; float weight; };
    struct Shape { enum Side side; struct Corner corners[2]; double turn[2][2]; };
    struct Shape flip(struct Shape shape, struct Corner corner, enum Side side) {
      shape.side = side;
      shape.corners[0] = shape.corners[1];
      shape.corners[1] = corner;
      shape.turn[1][0] = shape.turn[0][1];
      return shape;
    })");
  const Shape before{0, {{{1, 0.5F}, {2, 1.5F}}}, {{{1, 2}, {3, 4}}}};
  const auto after = as<Shape>(flip({one(before), one(Corner{-3, 2.5F}), one(5)}));
  CHECK(after.side == 5);
  CHECK(after.corners[0].weight == 1.5F);
  CHECK(after.corners[1].at == -3);
  CHECK(after.turn == std::array<std::array<double, 2>, 2>{{{1, 2}, {2, 4}}});
}

TEST_CASE("The padding of structs in results is zero whatever the kernel left there") {
  auto smear = CalledKernel::c(headers + R"(
    struct Inner { int8_t tag; int16_t value; };
    struct Outer { int8_t first; struct Inner inner[2]; int32_t last; int8_t tail; };
    struct Outer smear(struct Outer *all, struct Outer *some, int *used) {
      memset(all, 'x', 2 * sizeof *all);
      memset(some, 'x', 2 * sizeof *some);
      *used = 1;
      return all[0];
    })",
                               "out all[2] out some[2]:used out used[]");
  const std::string clean("x\0x\0xxx\0xx\0\0xxxxx\0\0\0", 20);
  const Values results = smear.call({});
  REQUIRE(results.size() == 3);
  CHECK(string_of(results[0]) == clean);
  CHECK(string_of(results[1]) == clean + clean);
  CHECK(string_of(results[2]) == clean);
}

TEST_CASE("An output is trimmed to the returned length which is then left out") {
  auto find = CalledKernel::c(R"(
    int find(const char *text, int *hits, int cap) {
      int count = 0;
      for (int i = 0; text[i] && count < cap; ++i) if (text[i] == 'a') hits[count++] = i;
      return count;
    })",
                              "out hits[cap]:return");
  CHECK(elements_of<int>(find({characters("banana"), one(100'000)})) == Ints{1, 3, 5});
  CHECK(elements_of<int>(find({characters("banana"), one(2)})) == Ints{1, 3});
  CHECK(find({characters(""), one(0)}).extents == Extents{0});
}

TEST_CASE("Outputs of any rank may share one trim and be followed by others") {
  auto pairs = CalledKernel::c(R"(
    void pairs(int want, int *both, unsigned char *used, double *half, int *marks) {
      for (int i = 0; i < 4; ++i) { both[2 * i] = i; both[2 * i + 1] = -i; half[i] = i / 2.0; }
      marks[1] = 7;
      *used = want;
    })",
                               "out both[4,2]:used out used[] out half[4]:used out marks[2]");
  const Values results = pairs.call({one(3)});
  REQUIRE(results.size() == 3);
  CHECK(results[0].extents == Extents{3, 2});
  CHECK(elements_of<int>(results[0]) == Ints{0, 0, 1, -1, 2, -2});
  CHECK(elements_of<double>(results[1]) == Doubles{0, 0.5, 1});
  CHECK(elements_of<int>(results[2]) == Ints{0, 7});
}

TEST_CASE("A trim that is negative or beyond the capacity fails the call") {
  auto claim = CalledKernel::c("int claim(int n, int *y) { return n; }", "out y[4]:return");
  CHECK(claim({one(4)}).extents == Extents{4});
  CHECK_THROWS_MATCHES(claim({one(5)}), KernelError,
                       Catch::Message("gave 5 as the length of an output, which must be from 0 to "
                                      "its capacity of 4"));
  CHECK_THROWS_WITH(claim({one(-1)}), Contains("gave -1 as the length"));
}

TEST_CASE("A char output is a string up to its first NUL and may fill its buffer") {
  auto copy = CalledKernel::c(headers + R"(
    void copy(const char *text, char *to, int cap) { strncpy(to, text, cap); })",
                              "out to[cap]");
  CHECK(copy.describe() == "(text: string, cap: int32) -> string");
  CHECK(string_of(copy({characters("naïve"), one(20)})) == "naïve");
  CHECK(string_of(copy({characters("overflowing"), one(4)})) == "over");
  CHECK(string_of(copy({characters("none"), one(0)})).empty());

  auto full = CalledKernel::c(headers + R"(
    void full(char *a, char *b) { strcpy(b, "wxyz"); strcpy(a, "abcd"); })",
                              "out a[4] out b[4]");
  const Values results = full.call({});
  CHECK(string_of(results.at(0)) == "abcd");
  CHECK(string_of(results.at(1)) == "wxyz");
}

TEST_CASE("An inout string is changed in a copy") {
  auto cut = CalledKernel::c(headers + R"(
    void cut(char *text, size_t n) { text[strcspn(text, " ")] = 0; text[0] -= n ? 32 : 0; })",
                             "inout text[n]");
  CHECK(string_of(cut({characters("two words")})) == "Two");
  CHECK(string_of(cut({characters("one")})) == "One");
}

TEST_CASE("Bytes keep their zeros") {
  auto reverse = CalledKernel::c(headers + R"(
    void reverse(const void *from, void *to, size_t n) {
      for (size_t i = 0; i < n; ++i) ((char *)to)[i] = ((const char *)from)[n - 1 - i];
    })",
                                 "from[n] out to[n]");
  CHECK(reverse.describe() == "(from: bytes) -> bytes");
  CHECK(string_of(reverse({characters({"a\0b\0", 4})})) == std::string("\0b\0a", 4));
}

TEST_CASE("Floating point is neither fused nor reordered") {
  auto fused = CalledKernel::c("double fused(double a, double b, double c) { return a * b + c; }");
  // The product is 1 - 2^-60, which rounds to 1. Only a fused operation keeps the difference.
  const Values arguments{one(1 + 0x1p-30), one(1 - 0x1p-30), one(-1.0)};
  CHECK(as<double>(fused(arguments)) == 0);
  for (const Values& row : fused.call_rows({arguments.begin(), arguments.end()}, 200)) {
    REQUIRE(as<double>(row[0]) == 0);
  }

  auto sum = CalledKernel::c(R"(
    double sum(const double *x, int n) {
      double total = 0;
      for (int i = 0; i < n; ++i) total += x[i];
      return total;
    })",
                             "x[n]");
  // Each 1 is lost when added to 2^53, but not if ones are summed first.
  Doubles x(1000, 1);
  x[0] = 0x1p53;
  CHECK(as<double>(sum({many(x)})) == 0x1p53);
}

}  // namespace kernelcast::testing
