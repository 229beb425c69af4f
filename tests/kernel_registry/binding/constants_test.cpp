// Binding numbers, structs, strings and arrays.
#include <numeric>

#include "workbench.hpp"

namespace kernelcast::testing {
namespace {

constexpr const char* axpy = R"(
  void axpy(double a, const double *x, const double *y, int n, double *z) {
    for (int i = 0; i < n; ++i) z[i] = a * x[i] + y[i];
  })";
constexpr const char* axpy_shapes = "x[n] y[n] out z[n]";

TEST_CASE_METHOD(Workbench, "A bound array turns its dimension into a constant") {
  const auto kernel = c(axpy, {.shapes = axpy_shapes});
  const auto bound = bind(kernel, {{"x", many(Doubles{1, 2, 3})}});
  CHECK(bound.name == "axpy");
  CHECK(describe(bound.signature) == "(a: float64, y: float64[3]) -> float64[3]");
  CHECK(elements_of<double>(call(bound, {one(2.0), many(Doubles{10, 20, 30})})[0]) ==
        Doubles{12, 24, 36});
  CHECK_THAT(error_from<ArgumentError>([&] { call(bound, {one(2.0), many(Doubles{1})}); }),
             Contains("float64[3]"));
  CHECK(bind(kernel, {}).id == kernel.id);
}

TEST_CASE_METHOD(Workbench, "Binding in steps and in any order gives the ID of binding at once") {
  const auto kernel = c(axpy, {.shapes = axpy_shapes});
  std::vector<Named> arguments{
      {"a", one(2.0)}, {"x", many(Doubles{1, 2})}, {"y", many(Doubles{1, 2})}};
  const auto at_once = bind(kernel, arguments);
  CHECK(elements_of<double>(call(at_once)[0]) == Doubles{3, 6});
  do {
    auto stepwise = kernel;
    for (const Named& argument : arguments) stepwise = bind(stepwise, {argument});
    CHECK(stepwise.id.hex() == at_once.id.hex());
    CHECK(bind(kernel, arguments).id.hex() == at_once.id.hex());
  } while (std::ranges::next_permutation(arguments, {}, &Named::first).found);
}

TEST_CASE_METHOD(Workbench, "A bound kernel's ID follows the bits of its values and no label") {
  const auto kernel = c("double f(double a, double b) { return b / a; }");
  const auto zero = bind(kernel, {{"a", one(0.0)}});
  const auto negative_zero = bind(kernel, {{"a", one(-0.0)}});
  CHECK(zero.id != negative_zero.id);
  CHECK(result(zero, {one(1.0)}) > 0);
  CHECK(result(negative_zero, {one(1.0)}) < 0);
  CHECK(zero.id != bind(kernel, {{"b", one(0.0)}}).id);
  const auto renamed = c("double ratio(double under, double over) { return over / under; }");
  CHECK(bind(renamed, {{"under", one(0.0)}}).id == zero.id);
}

TEST_CASE_METHOD(Workbench, "Structs and strings are bound and a struct's padding doesn't count") {
  const auto kernel = cpp(R"(#include <cstring>
    #include <string_view>
    struct Scale { char shift; double factor; };
    double f(Scale s, const char *word, std::string_view view, double x) {
      return s.shift + s.factor * x + 100 * std::strlen(word) + 1000 * view.size();
    })");
  const auto with_padding = [&](std::uint64_t padding) {
    const std::array<std::uint64_t, 2> scale{(padding << 8) + 1, std::bit_cast<std::uint64_t>(2.5)};
    return bind(kernel,
                {{"s", one(scale)}, {"word", characters("abc")}, {"view", characters("de")}});
  };
  CHECK(result(with_padding(0), {one(2.0)}) == 2306);
  CHECK(with_padding(0).id == with_padding(77).id);
}

TEST_CASE_METHOD(Workbench, "Every call starts from what was bound to an array that it changes") {
  const auto kernel = c(R"(void f(double *a, int n, double *scratch, int *count, double step) {
      for (int i = 0; i < n; ++i) a[i] += (scratch[0] += step);
      ++*count;
    })",
                        {.shapes = "inout a[n] in scratch[1] inout count[]"});
  const Named a{"a", many(Doubles{1, 2})};
  const Named count{"count", one(5)};
  const Named scratch{"scratch", many(Doubles{10})};
  const auto bound = bind(kernel, {a, scratch, count});
  CHECK(describe(bound.signature) == "(step: float64) -> (float64[2], int32)");
  const Values results = call(bound, {one(1.0)}, 3);
  CHECK(elements_of<double>(results[0]) == Doubles{12, 14});
  CHECK(as<int>(results[1]) == 6);
  CHECK(bind(bind(bind(kernel, {count}), {scratch}), {a}).id == bound.id);
  CHECK(bind(bind(kernel, {a}), {count, scratch}).id == bound.id);
}

TEST_CASE_METHOD(Workbench, "Trims and free dimensions follow their slots when others are bound") {
  const auto kernel = cpp(R"(#include <span>
    int above(double least, int spare, std::span<const double> x,
                                       double *kept) {
      int count = 0;
      for (double v : x) if (v > least) kept[count++] = v;
      return count;
    })",
                          {.shapes = "x[m] out kept[m+spare]:return"});
  const auto bound = bind(kernel, {{"least", one(1.5)}, {"spare", one(2)}});
  CHECK(describe(bound.signature) == "(x: float64[m]) -> float64[m+2]");
  CHECK(elements_of<double>(call(bound, {many(Doubles{3, 1, 2})})[0]) == Doubles{3, 2});
}

TEST_CASE_METHOD(Workbench, "A bound array settles a dimension that its length is a formula of") {
  const auto kernel =
      c("double f(const int *starts, const double *x, int n) { return x[starts[n]]; }",
        {.shapes = "starts[2*(n+1)] x[n]"});
  const auto bound = bind(kernel, {{"starts", many<int>({0, 0, 1, 0, 0, 0})}});
  CHECK(describe(bound.signature) == "(x: float64[2]) -> float64");
  CHECK(result(bound, {many(Doubles{7, 8})}) == 8);
  CHECK_THAT(refusal(kernel, {{"starts", many<int>({0, 0, 0})}}), Contains("takes int32[2*(n+1)]"));
}

TEST_CASE_METHOD(Workbench, "What can't be bound is refused with its name") {
  const auto kernel = c(axpy, {.shapes = axpy_shapes});
  CHECK(refusal(kernel, {{"x", many(Doubles{1, 2})}, {"y", many(Doubles{1})}}) ==
        "axpy: y is bound to float64[1], but the kernel takes float64[n] and x gives n = 2");
  CHECK_THAT(refusal(kernel, {{"n", one(1)}}), Contains("n can't be bound"));
  CHECK_THAT(refusal(kernel, {{"z", many(Doubles{1})}}), Contains("an output"));
  CHECK_THAT(refusal(kernel, {{"a", one(1.0F)}}), Contains("a is float64"));
  CHECK_THAT(refusal(kernel, {{"a", one(1.0)}, {"a", one(1.0)}}), Contains("bound twice"));
  CHECK_THAT(refusal(kernel, {{"a", kernel}}), Contains("not a function pointer"));
  CHECK_THAT(refusal(kernel, {{"none", one(1.0)}}), Contains("no parameter"));

  const auto sized = c("void f(const char *x, signed char n, int k, const int *w, int *y) {}",
                       {.shapes = "x[n] w[k+1] out y[6/k]"});
  CHECK_THAT(refusal(sized, {{"x", characters(std::string(200, 'x'))}}), Contains("n = 200"));
  CHECK_THAT(refusal(sized, {{"w", many<int>({1, 2})}}), Contains("bind k with it"));
  CHECK_THAT(refusal(sized, {{"k", one(0)}}), Contains("divides by zero, since k = 0"));
  CHECK_THAT(refusal(sized, {{"k", one(-1)}}), Contains("a length of -6"));
}

TEST_CASE_METHOD(Workbench, "An array of ten megabytes is bound") {
  Doubles table(1'250'000);
  std::iota(table.begin(), table.end(), 0.5);
  const auto kernel = c("double at(const double *table, long n, long i) { return table[i % n]; }",
                        {.shapes = "table[n]"});
  CHECK(result(bind(kernel, {{"table", many(table)}}), {one(2'499'999L)}) == table.back());
}

TEST_CASE_METHOD(Workbench, "A setup's inputs are bound beside the entry's") {
  const auto kernel = c(R"(#include <stdlib.h>
    struct Total { double sum; };
    struct Total *prepare(const double *weights, int count, double start) {
      struct Total *total = malloc(sizeof *total);
      total->sum = start;
      for (int i = 0; i < count; ++i) total->sum += weights[i];
      return total;
    }
    double f(const struct Total *total, double a, double x) { return total->sum + a * x; })",
                        {.entry = "f", .shapes = "weights[count]", .setup = "prepare"});
  const Named weights{"weights", many(Doubles{1, 2})};
  const auto partly = bind(kernel, {{"start", one(100.0)}, {"a", one(10.0)}});
  REQUIRE(unbound_of(partly.signature).size() == 1);
  const auto bound = bind(partly, {weights});
  CHECK(unbound_of(bound.signature).empty());
  CHECK(result(bound, {one(2.0)}) == 123);
  CHECK(bound.id == bind(kernel, {weights, {"a", one(10.0)}, {"start", one(100.0)}}).id);
}

}  // namespace
}  // namespace kernelcast::testing
