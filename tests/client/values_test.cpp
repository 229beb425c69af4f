// Every kind of value through the public interface and a real embedded cluster.
#include <list>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

using Doubles = std::vector<double>;
using Span = std::span<const double>;

enum class Side : std::uint8_t { call, put };
struct Point {
  float x;
  float y;
};
struct Option {
  double strike;
  Point at;
  Side side;
  std::array<int, 2> tags;
};

constexpr const char* option_source = R"(
    typedef struct { float x, y; } Point;
    typedef struct { double strike; Point at; unsigned char side; int tags[2]; } Option;
    void move(const Option* o, double by, Option* moved) {
      *moved = *o;
      moved->strike += by;
      moved->tags[1] = o->side;
    })";

template <class K, class... Arguments>
concept Submittable = requires(Client client, K kernel, Arguments... arguments) {
  client.submit(kernel, arguments...);
};

static_assert(Submittable<Kernel<double(double, Span)>, int, Doubles>);
static_assert(!Submittable<Kernel<int(int)>, double>, "a fraction would be lost");
static_assert(!Submittable<Kernel<int(int)>, int, int>);
static_assert(!Submittable<Kernel<int(Span)>, std::vector<float>>);
static_assert(!Submittable<Kernel<int(Span)>, Array<double, 2>>);
static_assert(!Submittable<Kernel<int(std::string_view)>, int>);

}  // namespace

TEST_CASE("numbers and strings and tuples come back as they were sent") {
  Client client;
  using All =
      std::tuple<bool, std::int8_t, std::uint64_t, float, std::complex<double>, std::string>;
  const auto echo = client.define<All(bool, std::int8_t, std::uint64_t, float, std::complex<double>,
                                      std::string_view)>(cpp_text(R"(
      #include <complex>
      #include <cstdint>
      #include <string>
      #include <tuple>
      auto echo(bool a, std::int8_t b, std::uint64_t c, float d, std::complex<double> e,
                std::string_view f) { return std::tuple(a, b, c, d, e, std::string(f)); })"));
  const std::string text("a\0\xff", 3);
  CHECK(client.submit(echo, true, -128, UINT64_MAX, 0.1, std::complex(1.0, -2.0), text).get() ==
        All(true, -128, UINT64_MAX, 0.1F, {1, -2}, text));
  CHECK_THROWS_WITH(client.submit(echo, true, 128, 0, 0, 0.0, ""),
                    "echo: argument b is 128, which doesn't fit the kernel's int8");
  CHECK_THROWS_AS(client.submit(echo, true, 0, -1, 0, 0.0, ""), ArgumentError);
  CHECK(echo.name() == "echo");
  CHECK(echo.id().size() == 64);
}

TEST_CASE("arrays are copied at submit and their dimensions are checked there") {
  Client client;
  using Matrix = Array<double, 2>;
  const auto matmul = client.define<Matrix(View<const double, 2>, View<const double, 2>)>(
      c_text(R"(void matmul(int m, int k, int n, const double a[m][k], const double b[k][n],
                            double c[m][n]) {
                  for (int i = 0; i < m; ++i) for (int p = 0; p < k; ++p)
                    for (int j = 0; j < n; ++j) c[i][j] += a[i][p] * b[p][j]; })"),
      {.shapes = "out c"});
  Matrix a({1, 2});
  Matrix b({2, 3});
  std::iota(a.begin(), a.end(), 1);
  std::iota(b.begin(), b.end(), 1);
  const auto future = client.submit(matmul, a, b);
  a(0, 0) = 1000;
  const Matrix c = future.get();
  CHECK(c.shape() == Matrix::Shape{1, 3});
  CHECK(Doubles(c.begin(), c.end()) == Doubles{9, 12, 15});
  CHECK_THROWS_WITH(client.submit(matmul, b, b), Contains("matmul: argument b is float64[2,3]"));
}

TEST_CASE("an array of many megabytes goes there and back") {
  Client client;
  const auto negate = client.define<Doubles(Span)>(
      c_text("void negate(double* x, long n) { while (n--) x[n] = -x[n]; }"),
      {.shapes = "inout x[n]"});
  Doubles x(GENERATE(0U, 10'000'000U));
  std::iota(x.begin(), x.end(), 1);
  const Doubles y = client.submit(negate, x).get();
  CHECK(std::ranges::equal(x, y, {}, std::negate()));
}

TEST_CASE("structs are checked member by member at define") {
  Client client;
  const KernelOptions options{.shapes = "o[] out moved[]"};
  const auto move = client.define<Option(Option, double)>(c_text(option_source), options);
  const std::vector<Option> book{{1, {2, 3}, Side::put, {4, 5}}, {6, {7, 8}, Side::call, {9, 10}}};
  CHECK(client.submit(move, book[0], 0.5).get().tags == std::array{4, 1});
  CHECK(client.map(move, book, 0.5).get().at(1).strike == 6.5);

  struct Swapped {
    Point at;
    double strike;
    Side side;
    std::array<int, 2> tags;
  };
  static_assert(sizeof(Swapped) == sizeof(Option));
  CHECK_THROWS_WITH(
      client.define<Option(Swapped, double)>(c_text(option_source), options),
      Contains("argument o is declared as a struct of 32 bytes {float32, float32, float64"));
}

TEST_CASE("a declared call that differs from the kernel is refused with both") {
  Client client;
  const Source source = c_text("double norm(const double* x, long n) { return n ? x[0] : 0; }");
  const KernelOptions options{.shapes = "x[n]"};
  CHECK_THROWS_WITH(client.define<double(Span, long)>(source, options),
                    Contains("has 2 arguments") && Contains("norm(x: float64[n]) -> float64"));
  CHECK_THROWS_WITH(client.define<double(std::vector<int>)>(source, options),
                    Contains("argument x is declared as int32[:]"));
  CHECK_THROWS_WITH(client.define<float(Span)>(source, options),
                    Contains("the result is declared as float32"));
  CHECK(client.status().kernels.empty());
}

TEST_CASE("map takes any range as a column and anything else whole") {
  Client client;
  const auto repeat =
      client.define<std::pair<std::string, Doubles>(std::string, int, Span)>(cpp_text(R"(
      #include <string>
      #include <vector>
      std::pair<std::string, std::vector<double>> repeat(std::string s, int n, std::vector<double> x) {
        x.resize(n);
        return {s + s, x};
      })"));
  using Rows = std::vector<std::pair<std::string, Doubles>>;
  const std::list<const char*> names{"a", "", "bc"};
  CHECK(client.map(repeat, names, std::vector<short>{0, 1, 3}, Doubles{7, 8}).get() ==
        Rows{{"aa", {}}, {"", {7}}, {"bcbc", {7, 8, 0}}});
  CHECK(client.map(repeat, "x", 1, std::vector<Doubles>{{1, 2}, {}}).get() ==
        Rows{{"xx", {1}}, {"xx", {0}}});
  const Doubles grid{1, 2, 3, 4};
  CHECK(client.map(repeat, "", 2, View<const double, 2>(grid.data(), {2, 2})).get() ==
        Rows{{"", {1, 2}}, {"", {3, 4}}});
  CHECK(client.map(repeat, std::vector<std::string>(), 1, grid).get().empty());
  CHECK_THROWS_WITH(client.map(repeat, names, std::vector{1, 2}, grid),
                    "repeat: column n has 2 rows, but an earlier one has 3");
}

TEST_CASE("a long map is right in every row and far fewer tasks than rows") {
  Client client;
  std::vector<long> rows(1'000'000);
  std::iota(rows.begin(), rows.end(), 0);
  const auto sums = client.map(define_add(client), rows, 5).get();
  CHECK(std::ranges::equal(rows, sums, {}, [](long row) { return row + 5; }));
  CHECK(client.status().tasks.done < 10'000);
}

TEST_CASE("a row whose extents disagree fails alone and by its parameters' names") {
  Client client;
  const auto last = client.define<double(Span, Span)>(c_text(
      "double last(int n, const double x[n], const double y[n]) { return x[n-1] + y[n-1]; }"));
  const auto [sums, errors] =
      client.map(last, std::vector<Doubles>{{1}, {1, 2}}, Doubles{3, 4}).partial();
  CHECK(sums == Doubles{0, 6});
  CHECK_THROWS_WITH(std::rethrow_exception(errors.at(0)),
                    Contains("last: argument y is float64[2]") && Contains("x gives n = 1"));
}
