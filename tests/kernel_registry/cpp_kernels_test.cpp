// Real C++ kernels, from source to result: library types, exceptions and the rest of the runtime.
#include <array>
#include <complex>
#include <numeric>
#include <thread>

#include <catch2/catch.hpp>

#include "called_kernel.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Message;
using Doubles = std::vector<double>;
using Ints = std::vector<int>;
using Extents = std::vector<std::int64_t>;

}  // namespace

TEST_CASE("A span is an array input") {
  auto median = CalledKernel::cpp(R"(
    #include <algorithm>
    #include <span>
    #include <vector>
    double median(std::span<const double> x) {
      std::vector<double> sorted(x.begin(), x.end());
      std::sort(sorted.begin(), sorted.end());
      return sorted.at(sorted.size() / 2);
    })");
  CHECK(as<double>(median({many(Doubles{9, 1, 4})})) == 4);
  CHECK_THROWS_WITH(median({many(Doubles{})}), Catch::StartsWith("threw std::out_of_range: "));
}

TEST_CASE("A returned vector has the length that the kernel chose") {
  auto smooth = CalledKernel::cpp(R"(
    #include <numeric>
    #include <span>
    #include <vector>
    std::vector<double> smooth(std::span<const double> x, int window) {
      std::vector<double> y;
      for (std::size_t i = 0; i + window <= x.size(); ++i)
        y.push_back(std::accumulate(&x[i], &x[i] + window, 0.0) / window);
      return y;
    })");
  CHECK(elements_of<double>(smooth({many(Doubles{1, 3, 7}), one(2)})) == Doubles{2, 5});
  CHECK(smooth({many(Doubles{1}), one(2)}).extents == Extents{0});
  CHECK(elements_of<double>(smooth({many(Doubles(5001, 3)), one(2)})) == Doubles(5000, 3));
}

TEST_CASE("A view and a string view go in and a tuple comes out") {
  auto best = CalledKernel::cpp(R"(
    #include <cstdint>
    #include <string_view>
    #include <tuple>
    #include <kernelcast/view.hpp>
    std::tuple<double, std::int64_t> best(kernelcast::View<const double, 2> grid,
                                          std::string_view mode) {
      std::tuple<double, std::int64_t> found{grid(0, 0), 0};
      for (std::size_t i = 0; i < grid.extent(0); ++i)
        for (const double value : grid[i])
          if (mode == "max" ? value > std::get<0>(found) : value < std::get<0>(found))
            found = {value, i};
      return found;
    })");
  CHECK(best.describe() == "(grid: float64[:,:], mode: string) -> (float64, int64)");
  const Value grid = many(Doubles{4, 2, 1, 5, 8, 3}, {3, 2});
  const Values most = best.call({grid, characters("max")});
  CHECK(as<double>(most.at(0)) == 8);
  CHECK(as<std::int64_t>(most.at(1)) == 2);
  CHECK(as<std::int64_t>(best.call({grid, characters("min")}).at(1)) == 1);
}

TEST_CASE("An array of rank 4 goes in and one of rank 3 is returned") {
  auto last = CalledKernel::cpp(R"(
    #include <kernelcast/view.hpp>
    kernelcast::Array<int, 3> last(kernelcast::View<const int, 4> x) {
      return kernelcast::Array<int, 3>(x[x.extent(0) - 1]);
    })");
  Ints x(12);
  std::iota(x.begin(), x.end(), 0);
  const Value y = last({many(x, {2, 3, 1, 2})});
  CHECK(y.extents == Extents{3, 1, 2});
  CHECK(elements_of<int>(y) == Ints{6, 7, 8, 9, 10, 11});
  CHECK(last({many(Ints{}, {1, 2, 0, 4})}).extents == Extents{2, 0, 4});
}

TEST_CASE("Spans and views and references may be outputs that share a dimension") {
  auto outer = CalledKernel::cpp(R"(
    #include <array>
    #include <span>
    #include <kernelcast/view.hpp>
    void outer(std::span<const int> x, std::span<int> y, const std::array<int, 2> &by,
               kernelcast::View<int, 2> z, int &trace) {
      for (std::size_t i = 0; i < x.size(); ++i) {
        for (std::size_t j = 0; j < y.size(); ++j) z(i, j) = x[i] * y[j];
        trace += z(i, i);
      }
      y[0] = by[1];
    })",
                                 "x[n] inout y[n] out z[n,n] out trace");
  const Values results = outer.call({many(Ints{1, 2}), many(Ints{3, 4}), many(Ints{0, 9})});
  CHECK(elements_of<int>(results.at(0)) == Ints{9, 4});
  CHECK(elements_of<int>(results.at(1)) == Ints{3, 4, 6, 8});
  CHECK(as<int>(results.at(2)) == 11);
  CHECK_THROWS_AS(outer.call({many(Ints{1}), many(Ints{3, 4}), many(Ints{0, 9})}), ArgumentError);
}

TEST_CASE("Returned arrays and numbers and outputs mix in any order") {
  auto mixed = CalledKernel::cpp(R"(
    #include <string>
    #include <tuple>
    #include <vector>
    std::tuple<unsigned short, std::vector<int>, double, std::string, int> mixed(int n, int *twice) {
      twice[1] = 2 * n;
      return {7, std::vector<int>(n, 5), 0.5, std::string("a\0b", 3), -n};
    })",
                                 "out twice[2]");
  for (const int n : {0, 3, 10'000}) {
    const Values results = mixed.call({one(n)});
    REQUIRE(results.size() == 6);
    CHECK(as<std::uint16_t>(results[0]) == 7);
    CHECK(elements_of<int>(results[1]) == Ints(static_cast<std::size_t>(n), 5));
    CHECK(as<double>(results[2]) == 0.5);
    CHECK(string_of(results[3]) == std::string("a\0b", 3));
    CHECK(as<int>(results[4]) == -n);
    CHECK(elements_of<int>(results[5]) == Ints{0, 2 * n});
  }
}

TEST_CASE("Strings and vectors go in by value or by reference and a pair comes out") {
  auto label = CalledKernel::cpp(R"(
    #include <string>
    #include <utility>
    #include <vector>
    std::pair<std::string, std::vector<int>> label(const std::string &name, std::string unit,
                                                   const std::vector<int> &x, std::vector<int> y) {
      y.insert(y.end(), x.begin(), x.end());
      return {name + " in " + unit, y};
    })");
  const Values results = label.call(
      {characters("a rather long name"), characters("µs"), many(Ints{1}), many(Ints{2})});
  CHECK(string_of(results.at(0)) == "a rather long name in µs");
  CHECK(elements_of<int>(results.at(1)) == Ints{2, 1});
}

TEST_CASE("A C++ kernel takes and returns complex numbers and bytes") {
  auto turn = CalledKernel::cpp(R"(
    #include <complex>
    #include <span>
    std::complex<double> turn(std::span<const std::complex<float>> z, std::complex<double> by) {
      return std::complex<double>(z[0] + z[1]) * by;
    })");
  const std::vector<std::complex<float>> z{{1, 2}, {3, 4}};
  CHECK(as<std::complex<double>>(turn({many(z), one(std::complex(0.0, 1.0))})) ==
        std::complex(-6.0, 4.0));

  auto reverse = CalledKernel::cpp(R"(
    #include <cstddef>
    #include <span>
    #include <vector>
    std::vector<std::byte> reverse(std::span<const std::byte> x) { return {x.rbegin(), x.rend()}; })");
  CHECK(reverse.describe() == "(x: bytes) -> bytes");
  CHECK(string_of(reverse({characters({"ab\0", 3})})) == std::string("\0ba", 3));
}

TEST_CASE("A vector of structs is returned with its padding cleared") {
  auto tagged = CalledKernel::cpp(R"(
    #include <cstdint>
    #include <cstring>
    #include <vector>
    enum class Tag : std::uint8_t { a };
    struct Item { Tag tag; std::int16_t value; };
    std::vector<Item> tagged(int n) {
      std::vector<Item> items(n);
      std::memset(items.data(), 'x', n * sizeof(Item));
      return items;
    })");
  CHECK(string_of(tagged({one(2)})) == std::string("x\0xxx\0xx", 8));
}

TEST_CASE("Whatever a kernel throws is named and the next call works") {
  auto fail = CalledKernel::cpp(R"(
    #include <new>
    #include <stdexcept>
    #include <string>
    namespace physics {
    struct Diverged : std::domain_error { using domain_error::domain_error; };
    struct Bare {};
    }
    int fail(int how) {
      switch (how) {
        case 1: throw std::runtime_error("no root");
        case 2: throw physics::Diverged("at step 7");
        case 3: throw physics::Bare{};
        case 4: throw 42;
        case 5: throw "plain";
        case 6: throw std::string("owned");
        case 7: throw std::bad_alloc();
        case 8: throw std::runtime_error(std::string(1000000, 'x'));
      }
      try { throw std::logic_error("caught inside"); } catch (const std::exception &) { return 9; }
    })");
  const auto check_thrown = [&](int how, const std::string& message) {
    CHECK_THROWS_MATCHES(fail({one(how)}), KernelError, Message(message));
    CHECK(as<int>(fail({one(0)})) == 9);
  };
  check_thrown(1, "threw std::runtime_error: no root");
  check_thrown(2, "threw physics::Diverged: at step 7");
  check_thrown(3, "threw physics::Bare");
  check_thrown(4, "threw int: 42");
  check_thrown(5, "threw const char*: plain");
  check_thrown(6, "threw std::string: owned");
  check_thrown(7, "threw std::bad_alloc");
  check_thrown(8, "threw std::runtime_error: " + std::string(8192, 'x') + "...");
}

TEST_CASE("Static constructors run once before the first call") {
  auto next = CalledKernel::cpp(R"(
    #include <map>
    #include <string>
    static std::map<std::string, int> counts{{"start", 100}};
    int next(const char *key) {
      static const std::string suffix = std::string(2, 'r').substr(1) + "t";
      return ++counts[key + suffix];
    })");
  CHECK(as<int>(next.call_once({characters("sta")}).at(0)) == 101);
  CHECK(as<int>(next.call_once({characters("sta")}).at(0)) == 102);
}

TEST_CASE("Each thread has its own copy of a thread-local") {
  auto count = CalledKernel::cpp(R"(
    #include <vector>
    thread_local std::vector<int> seen(10);
    int count() { seen.push_back(0); return seen.size(); })");
  CHECK(as<int>(count.call_once({}).at(0)) == 11);
  Buffer elsewhere;
  std::jthread([&] { count.caller().call({}, elsewhere); }).join();
  CHECK(ByteReader(elsewhere.span()).get<int>() == 11);
  CHECK(as<int>(count.call_once({}).at(0)) == 12);
}

TEST_CASE("A kernel solves a linear system with Eigen") {
  const auto source = Source::text(R"(
    #include <eigen3/Eigen/Core>
    #include <eigen3/Eigen/LU>
    void solve(const double *a, const double *b, double *x, long n) {
      using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
      Eigen::Map<Eigen::VectorXd>(x, n) =
          Eigen::Map<const Matrix>(a, n, n).partialPivLu().solve(Eigen::Map<const Eigen::VectorXd>(b, n));
    })",
                                   Language::cpp);
  CalledKernel solve(source, {.shapes = "a[n,n] b[n] out x[n]"}, CalledKernel::roomy_bytes);
  const Value x = solve({many(Doubles{2, 1, 4, 3}, {2, 2}), many(Doubles{4, 10})});
  CHECK_THAT(elements_of<double>(x), Catch::Approx(Doubles{1, 2}));
}

}  // namespace kernelcast::testing
