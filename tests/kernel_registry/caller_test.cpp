// Calls over many rows, arguments from a faulty peer, and the limit on results.
#include <array>
#include <functional>

#include <catch2/catch.hpp>

#include "called_kernel.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using Ints = std::vector<int>;

/// Enough for several blocks of any kernel here, and no multiple of one.
constexpr int many_rows = 20'011;

Values each_row(int rows, const std::function<Value(int)>& make) {
  Values values;
  values.reserve(static_cast<std::size_t>(rows));
  for (int row = 0; row < rows; ++row) values.push_back(make(row));
  return values;
}

int count_wrong(const std::vector<Values>& rows,
                const std::function<bool(int, const Values&)>& right) {
  int wrong = 0;
  for (int row = 0; const Values& results : rows) wrong += right(row++, results) ? 0 : 1;
  return wrong;
}

/// A sink with room for 100 bytes and no more.
class FullSink final : public ByteSink {
 public:
  FullSink() {
    data_ = room_.data();
    capacity_ = room_.size();
  }

 private:
  void grow(std::size_t /*capacity*/) override { throw Error("the segment is full"); }

  alignas(alignment) std::array<std::byte, 100> room_{};
};

const char* const repeat_source = R"(
  #include <vector>
  std::vector<int> repeat(int n) { return std::vector<int>(n, n); })";

}  // namespace

TEST_CASE("Dense and whole columns mix over many rows") {
  auto line = CalledKernel::c(R"(
    double line(double slope, int x, const short *table, int n) { return slope * x + table[x % n]; })",
                              "table[n]");
  const auto rows = line.call_rows({one(0.5), each_row(many_rows, [](int row) { return one(row); }),
                                    many(std::vector<short>{100, 200, 300})},
                                   many_rows);
  CHECK(count_wrong(rows, [](int row, const Values& results) {
          return as<double>(results[0]) == (0.5 * row) + (100 * (1 + (row % 3)));
        }) == 0);
}

TEST_CASE("Every row gets its own zeroed outputs and its own copy of an inout") {
  auto step = CalledKernel::c(R"(
    void step(int *own, int *shared, int *count, int *marks) {
      ++marks[own[0] % 3];
      shared[1] += own[0];
      *count += own[0];
      own[1] = -own[0];
    })",
                              "inout own[2] inout shared[2] inout count[] out marks[3]");
  const Values own = each_row(many_rows, [](int row) { return many(Ints{row, 0}); });
  const auto rows = step.call_rows({own, many(Ints{7, 1000}), one(5)}, many_rows);
  CHECK(count_wrong(rows, [](int row, const Values& results) {
          Ints marks(3);
          marks[static_cast<std::size_t>(row % 3)] = 1;
          return elements_of<int>(results[0]) == Ints{row, -row} &&
                 elements_of<int>(results[1]) == Ints{7, 1000 + row} &&
                 as<int>(results[2]) == 5 + row && elements_of<int>(results[3]) == marks;
        }) == 0);
}

TEST_CASE("Rows of different lengths each get their own dimensions") {
  auto scale = CalledKernel::c(R"(
    int scale(const int *x, int n, int by, const char *name, int *y) {
      for (int i = 0; i < n; ++i) y[i] = by * x[i];
      return __builtin_strlen(name);
    })",
                               "x[n] out y[n]");
  const auto length = [](int row) { return static_cast<std::size_t>(row % 5); };
  const auto rows = scale.call_rows(
      {each_row(100, [&](int row) { return many(Ints(length(row), row)); }), one(3),
       each_row(100, [&](int row) { return characters(std::string(length(row + 1), 's')); })},
      100);
  CHECK(count_wrong(rows, [&](int row, const Values& results) {
          return as<int>(results[0]) == (row + 1) % 5 &&
                 elements_of<int>(results[1]) == Ints(length(row), 3 * row);
        }) == 0);
}

TEST_CASE("An output may be sized by an integer that differs from row to row") {
  auto fill = CalledKernel::c("void fill(int n, int *y) { for (int i = 0; i < n; ++i) y[i] = n; }",
                              "out y[n]");
  const auto rows = fill.call_rows({Values{one(2), one(0), one(3)}}, 3);
  CHECK(elements_of<int>(rows[0][0]) == Ints{2, 2});
  CHECK(elements_of<int>(rows[1][0]).empty());
  CHECK(elements_of<int>(rows[2][0]) == Ints{3, 3, 3});
  CHECK_THROWS_AS(fill.call_rows({Values{one(2), one(-1)}}, 2), ArgumentError);
}

TEST_CASE("Rows of one shape may give results of many lengths") {
  auto spell = CalledKernel::cpp(R"(
    #include <cstdio>
    #include <tuple>
    #include <vector>
    std::tuple<int, std::vector<int>, int> spell(int x, char *name, int *some, int *used) {
      std::snprintf(name, 8, "%d", x);
      some[0] = some[1] = x;
      *used = x % 3;
      return {x + 1, std::vector<int>(x % 4, x), -x};
    })",
                                 "out name[8] out some[2]:used out used[]");
  const auto rows =
      spell.call_rows({each_row(many_rows, [](int row) { return one(row); })}, many_rows);
  CHECK(count_wrong(rows, [](int row, const Values& results) {
          const auto count = static_cast<std::size_t>(row);
          return as<int>(results[0]) == row + 1 &&
                 elements_of<int>(results[1]) == Ints(count % 4, row) &&
                 as<int>(results[2]) == -row && string_of(results[3]) == std::to_string(row) &&
                 elements_of<int>(results[4]) == Ints(count % 3, row);
        }) == 0);
}

TEST_CASE("One row that throws fails them all and spoils no later call") {
  auto repeat = CalledKernel::cpp(repeat_source);
  CHECK_THROWS_WITH(repeat.call_rows({Values{one(1), one(-1), one(2)}}, 3),
                    Contains("threw std::length_error"));
  CHECK(elements_of<int>(repeat({one(2)})) == Ints{2, 2});
}

TEST_CASE("Arguments that are cut short or too long are a failure and run nothing") {
  auto count = CalledKernel::c(
      "static int calls; int count(const char *text, double x) { return ++calls; }");
  Buffer arguments = count.pack({characters("text"), one(1.0)});
  const std::size_t right_size = arguments.size();
  arguments.put('\0');
  Buffer results;
  for (std::size_t size = 0; size <= arguments.size(); ++size) {
    if (size == right_size) continue;
    const ByteSpan part = arguments.span().first(size);
    CHECK(count.caller().call(part, results).failure.value().kind == FailureKind::argument);
    CHECK(count.caller().call_rows(part, 2, results).failure.value().kind == FailureKind::argument);
  }
  CHECK(count.caller().call_rows({}, 0, results).failure.value().kind == FailureKind::argument);
  CHECK(results.empty());
  CHECK(as<int>(count.call_once({characters(""), one(1.0)}).at(0)) == 1);
}

TEST_CASE("Arguments that aren't packed are read where they lie") {
  auto address =
      CalledKernel::c("long address(const int *x, int n) { return (long)(x + n); }", "x[n]");
  const Value x = many(Ints{1, 2, 3});
  Buffer results;
  CHECK_FALSE(address.caller().call_unpacked(std::array{x.view()}, results).failure);
  CHECK(ByteReader(results.span()).get<std::intptr_t>() ==
        reinterpret_cast<std::intptr_t>(x.data.data() + x.data.size()));
  CHECK(address.caller().call_unpacked({}, results).failure ==
        Failure{FailureKind::argument, "the kernel takes 1 argument, but got 0"});
}

TEST_CASE("An output over the limit is refused before memory is taken for it") {
  const std::string shapes = GENERATE("out y[n]", "out y[n]:return");
  auto blank = CalledKernel::c("long blank(long n, int *y) { return n; }", shapes, 1000);
  CHECK(blank.call_once({one(200L)}).back().extents.at(0) == 200);
  // The elements fit, but not with their extent.
  CHECK_THROWS_AS(blank.call_once({one(249L)}), LimitError);
  CHECK_THROWS_WITH(blank.call_once({one(1L << 40)}), Contains("but the limit is 1000"));
  CHECK_THROWS_WITH(blank.call_rows({one(1L << 40)}, 2), Contains("but the limit is 1000"));
  CHECK_THROWS_AS(blank.call_once({one(1L << 62)}), LimitError);
  CHECK_THROWS_AS(blank.call_rows({one(200L)}, 2), LimitError);
  CHECK_THROWS_AS(blank.call_rows({Values{one(200L), one(199L)}}, 2), LimitError);
}

TEST_CASE("A count of rows whose results could never fit is refused") {
  auto twice = CalledKernel::c("int twice(int x) { return 2 * x; }", "", 1000);
  CHECK_THROWS_AS(twice.call_rows({one(1)}, 1LL << 62), LimitError);
}

TEST_CASE("A returned array over the limit is no fault of the kernel") {
  auto repeat = CalledKernel::cpp(repeat_source, "", 1000);
  CHECK_THROWS_MATCHES(
      repeat.call_once({one(300)}), LimitError,
      Catch::Message("the results need at least 1200 bytes, but the limit is 1000"));
  CHECK_THROWS_AS(repeat.call_rows({one(100)}, 3), LimitError);
  CHECK(elements_of<int>(repeat({one(1)})) == Ints{1});

  FullSink sink;
  CHECK(repeat.caller().call(repeat.pack({one(50)}).span(), sink).failure ==
        Failure{FailureKind::limit, "the segment is full"});
  CHECK(sink.empty());
}

TEST_CASE("The time of a call covers the kernel's own run and no earlier one") {
  auto timed = CalledKernel::c(R"(
    #include <time.h>
    static long now(void) {
      struct timespec t;
      clock_gettime(CLOCK_MONOTONIC, &t);
      return t.tv_sec * 1000000000L + t.tv_nsec;
    }
    long timed(long ns) {
      const long start = now();
      while (now() - start < ns) {}
      return now() - start;
    })");
  for (const long ns : {20'000'000L, 1000L}) {
    const Buffer arguments = timed.pack({one(ns)});
    Buffer results;
    const auto start = std::chrono::steady_clock::now();
    const CallOutcome outcome = timed.caller().call(arguments.span(), results);
    const std::chrono::nanoseconds outside = std::chrono::steady_clock::now() - start;
    CHECK(outcome.run_ns >= ByteReader(results.span()).get<long>());
    CHECK(outcome.run_ns <= outside.count());
  }
}

TEST_CASE("a scalar kernel's rows are right whichever of its arguments they share") {
  auto mix = CalledKernel::c(
      "int mix(int a, int b, int* c, int d) { *c += 1; return a + 10 * b + 100 * *c + 1000 * d; }",
      "inout c[]");
  for (int varying = 0; varying < 16; ++varying) {
    std::vector<Rows> arguments;
    int weights = 0;
    for (int input = 0, weight = 1; input < 4; ++input, weight *= 10) {
      const bool varies = (varying >> input & 1) != 0;
      arguments.push_back(varies ? Rows(each_row(100, [](int row) { return one(row); }))
                                 : Rows(one(0)));
      if (varies) weights += weight;
    }
    const auto rows = mix.call_rows(arguments, 100);
    CAPTURE(varying);
    CHECK(as<int>(rows.at(1).at(0)) == 100 + weights);
    CHECK(as<int>(rows.at(99).at(0)) == 100 + (99 * weights));
  }
}

}  // namespace kernelcast::testing
