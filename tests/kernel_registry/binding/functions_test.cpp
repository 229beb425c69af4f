// Binding function pointers to other kernels.
#include <complex>

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernel_registry/requirements.hpp"
#include "workbench.hpp"

namespace kernelcast::testing {
namespace {

constexpr const char* apply = "double apply(double (*f)(double), double x) { return f(x); }";
constexpr const char* both = R"(#include <assert.h>
  static double total;
  static double helper(double x) { return total += x; }
  double both(double (*f)(double), double x, double (*g)(double)) {
    assert(x != 1);
    double first = f(x);
    return first + 1000 * g(x) + 1e6 * helper(x);
  })";

/// Has a constructor, a setup, an assertion, and the same names as `both`.
std::string counter(int step) {
  return fmt::format(R"(#include <cassert>
    #include <cstdlib>
    #include <string>
    double total = std::stod(std::string("{0}"));
    double helper(double x) {{ return total += x; }}
    struct State {{ double step; }};
    State *prepare() {{ return new State{{{0}}}; }}
    double count(State *state, double x) {{ assert(x != {0}); return helper(state->step); }})",
                     step);
}

TEST_CASE_METHOD(Workbench, "A bound kernel is inlined so that no call to it is left") {
  // A function has its caller's return address only if it has become part of the caller.
  const auto caller = c(R"(_Bool same_frame(unsigned long (*f)(int), int n) {
      unsigned long own = (unsigned long)__builtin_return_address(0);
      for (int i = 0; i < n; ++i) if (f(i) != own + i) return 0;
      return 1;
    })");
  const std::string callee =
      "unsigned long place(int i) { return (unsigned long)__builtin_return_address(0) + i; }";
  CHECK(result<char>(bind(caller, {{"f", cpp(callee)}}), {one(3)}) == 1);
  const auto kept_apart = cpp("[[gnu::noinline]] " + callee);
  CHECK(result<char>(bind(caller, {{"f", kept_apart}}), {one(3)}) == 0);
}

TEST_CASE_METHOD(Workbench,
                 "Bound kernels keep their own state and texts in any order of binding") {
  const auto kernel = c(both);
  const KernelOptions options{.entry = "count", .setup = "prepare"};
  const auto twos = cpp(counter(2), options);
  const auto threes = cpp(counter(3), options);
  const auto bound = bind(kernel, {{"f", twos}, {"g", threes}});
  CHECK(describe(bound.signature) == "(x: float64) -> float64");
  CHECK(result(bound, {one(5.0)}, 2) == 10'009'006);
  CHECK(unpack_body(bound.packed.body).cpp_library == unpack_body(twos.packed.body).cpp_library);
  CHECK_THAT(bound.texts, Catch::UnorderedEquals<std::string>(
                              {kernel.texts.at(0), twos.texts.at(0), threes.texts.at(0)}));

  for (const auto& stepwise : {bind(bind(kernel, {{"f", twos}}), {{"g", threes}}),
                               bind(bind(kernel, {{"g", threes}}), {{"f", twos}})}) {
    CHECK(stepwise.id.hex() == bound.id.hex());
    CHECK(stepwise.texts == bound.texts);
  }
  CHECK(bind(bind(bind(kernel, {{"x", one(5.0)}}), {{"g", threes}}), {{"f", twos}}).id ==
        bind(bound, {{"x", one(5.0)}}).id);
  CHECK(bind(kernel, {{"f", threes}, {"g", twos}}).id != bound.id);
  CHECK(bind(kernel, {{"f", unpack_definition({twos.packed.body, {}})}, {"g", threes}}).id ==
        bound.id);

  CHECK(result(bind(kernel, {{"f", twos}, {"g", twos}}), {one(5.0)}) == 5'004'004);
  CHECK(result(bind(c(apply), {{"f", bound}}), {one(5.0)}) == 5'006'004);
}

TEST_CASE_METHOD(Workbench, "A failed assertion is told by its own text in caller and callee") {
  const auto refusing = [&](int value) {
    return c(fmt::format("#include <assert.h>\ndouble f(double x) {{ assert(x != {}); return x; }}",
                         value));
  };
  const auto bound =
      bind(bind(c(both, {.entry = "both"}), {{"g", refusing(3)}}), {{"f", refusing(2)}});
  const LoadedKernel loaded =
      load(bound, [](std::uint32_t label) { ::_exit(static_cast<int>(label)); });
  for (const double x : {1.0, 2.0, 3.0}) {
    const pid_t child = ::fork();
    if (child == 0) {
      Buffer results;
      Caller(loaded, 64).call(Buffer(one(x).data.span()).span(), results);
      ::_exit(99);
    }
    int status = 0;
    REQUIRE(::waitpid(child, &status, 0) == child);
    REQUIRE(WIFEXITED(status));
    CHECK_THAT(bound.texts.at(WEXITSTATUS(status)), Contains(fmt::format("x != {:.0f}", x)));
  }
}

TEST_CASE_METHOD(Workbench, "A bound kernel's setup runs once along with its caller's") {
  const auto callee = c(R"(static double made;
    double *prepare(double step) { made += step; return &made; }
    double f(double *state, double x) { return *state * x; })",
                        {.entry = "f", .setup = "prepare"});
  const auto kernel = c(R"(static long own;
    long *prepare(long start) { own += start; return &own; }
    double g(long *state, double (*f)(double), double x) { return *state + f(x); })",
                        {.entry = "g", .setup = "prepare"});
  CHECK(refusal(kernel, {{"f", callee}}) ==
        "g: f can't be bound to f, whose own step must be bound first");
  const Named f{"f", bind(callee, {{"step", one(3.0)}})};
  const auto bound = bind(bind(kernel, {f}), {{"start", one(100L)}});
  CHECK(result(bound, {one(2.0)}, 3) == 106);
  CHECK(bind(bind(kernel, {{"start", one(100L)}}), {f}).id == bound.id);
}

TEST_CASE_METHOD(Workbench, "Two kernels' types are not mistaken for each other once linked") {
  // Each numbers `long` and `float` in the order in which it uses them, which is the opposite one.
  const auto kernel = c(R"(long run(void (*f)(long *, float *), long *a, float *b, int i, int j) {
      a[i] = 1; *b = 1;
      f(a + j, b);
      return a[i];
    })",
                        {.shapes = "out a[2] out b[]"});
  const auto callee =
      c("void set(long *a, float *b) { *b = 20; *a = 300; }", {.shapes = "inout a[] inout b[]"});
  CHECK(result<long>(bind(kernel, {{"f", callee}}), {one(1), one(1)}) == 300);
}

TEST_CASE_METHOD(Workbench, "A callee's arrays get their lengths from its integer parameters") {
  const auto kernel = c(R"(
    double step(void (*f)(int, const double *, double *, const char *, void *), const double *y) {
      double rate[3] = {50, 50, 50};
      f(2, y, rate, "four", 0);
      return rate[0] + rate[1] + rate[2];
    })",
                        {.shapes = "y[2]"});
  const auto callee = cpp(R"(#include <span>
    #include <string_view>
    void rates(int n, std::span<const double> y, double *rate,
                                        std::string_view word) {
      for (std::size_t i = 0; i < y.size(); ++i) rate[i] += y[i] * word.size();
    })",
                          {.shapes = "y[n] out rate[n]"});
  CHECK(result(bind(kernel, {{"f", callee}}), {many(Doubles{1, 2})}) == 62);
}

TEST_CASE_METHOD(Workbench, "Structs and complex numbers pass between C and C++ by value") {
  const auto kernel = c(R"(struct P { float x; long n; };
    double _Complex run(double _Complex (*f)(struct P, double _Complex)) {
      return f((struct P){2, 3}, __builtin_complex(1.0, 2.0));
    })");
  const auto callee = cpp(R"(struct Q { float scale; long shift; };
    double _Complex g(Q q, double _Complex z) { return z * q.scale + q.shift; })");
  CHECK(result<std::complex<double>>(bind(kernel, {{"f", callee}})) == std::complex(5.0, 4.0));
}

TEST_CASE_METHOD(Workbench, "A callee's exception passes through its caller") {
  const auto callee = cpp(R"(#include <stdexcept>
    double f(double x) { if (x < 0) throw std::domain_error("negative"); return x; })");
  const auto bound = bind(c(apply), {{"f", callee}});
  CHECK_THAT(error_from<KernelError>([&] { call(bound, {one(-1.0)}); }), Contains("negative"));
}

TEST_CASE_METHOD(Workbench, "Requirements merge and fast maths stays with the code that had it") {
  const auto kernel =
      c("double lost(double (*f)(double), double x) { return (x + 1e20) - 1e20 + f(x); }",
        {.libraries = {"m"}});
  const auto callee = c("double kept(double x) { return (x + 1e20) - 1e20; }",
                        {.libraries = {"z", "m"}, .fast_math = true, .debug = true});
  const auto bound = bind(kernel, {{"f", callee}});
  const auto needs = Requirements::from_options(unpack_body(bound.packed.body).options);
  CHECK_THAT(needs.libraries, Catch::UnorderedEquals<std::string>({"m", "z"}));
  CHECK((needs.fast_math && needs.debug && !needs.openmp));
  CHECK(result(bound, {one(3.0)}) == 3);

#ifdef __x86_64__
  const auto demanding =
      c("double f(double x) { return x; }", {.openmp = true, .min_cpu = "x86-64-v3"});
  const auto merged = bind(c(apply, {.min_cpu = "x86-64-v2"}), {{"f", demanding}});
  CHECK(unpack_body(merged.packed.body).options == unpack_body(demanding.packed.body).options);
#endif
}

TEST_CASE_METHOD(Workbench, "A strict callee stays exact under a caller with fast maths") {
  const auto kernel = c(R"(double sum(double (*f)(double), double (*g)(double), double x) {
                             return f(x) + 0.25 + g(x);
                           })",
                        {.fast_math = true});
  const auto rounded = c("double f(double x) { return (x + 0x1.8p52) - 0x1.8p52; }");
  const auto zero = c("double g(double x) { return 0; }", {.fast_math = true});
  const auto bound = bind(kernel, {{"f", rounded}, {"g", zero}});
  CHECK(result(bound, {one(2.3)}) == 2.25);
  CHECK(bind(bind(kernel, {{"f", rounded}}), {{"g", zero}}).id == bound.id);
  CHECK(bind(bind(kernel, {{"g", zero}}), {{"f", rounded}}).id == bound.id);

  const auto checked = c("double f(double x) { return __builtin_isnan(x) ? 1 : x; }");
  CHECK(result(bind(c(apply, {.fast_math = true}), {{"f", checked}}),
               {one(std::numeric_limits<double>::quiet_NaN())}) == 1);
}

TEST_CASE_METHOD(Workbench, "A strict caller stays exact around a callee with fast maths") {
  const auto kernel = c("double g(double (*f)(double), double x) { return f(x + 0x1.8p52); }");
  const auto callee = c("double f(double x) { return x - 0x1.8p52; }", {.fast_math = true});
  CHECK(result(bind(kernel, {{"f", callee}}), {one(2.3)}) == 2);
  const auto in_ir = ir(R"(define double @f(double %x) {
                             %y = fsub double %x, 6755399441055744.0
                             ret double %y
                           })",
                        {.fast_math = true});
  CHECK(result(bind(kernel, {{"f", in_ir}}), {one(2.3)}) == 2);
}

TEST_CASE_METHOD(Workbench, "A kernel that doesn't fit a pointer is refused with both types") {
  const auto kernel = c(apply);
  CHECK(refusal(kernel, {{"f", c("double half(float v) { return v / 2; }")}}) ==
        "apply: f can't be bound to half: its parameter v would be given float64\n"
        "  f is (float64) -> float64\n"
        "  half is (v: float32) -> float64");
  CHECK_THAT(refusal(kernel, {{"f", c("int g(double v) { return v; }")}}),
             Contains("return different types"));
  CHECK_THAT(refusal(kernel, {{"f", c("double g(double v, double w) { return v; }")}}),
             Contains("number of parameters"));
  CHECK_THAT(refusal(kernel, {{"f", kernel}}), Contains("whose own f must be bound first"));
  CHECK_THAT(refusal(kernel, {{"f", one(1.0)}}), Contains("must be bound to a kernel"));
  CHECK_THAT(refusal(c("double h(double (*f)(const double *)) { return f(0); }"),
                     {{"f", cpp("#include <span>\n"
                                "double g(std::span<const double> x) { return x.size(); }")}}),
             Contains("gives the length of x"));
}

}  // namespace
}  // namespace kernelcast::testing
