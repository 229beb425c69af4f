// Sources whose meaning is easily lost on the way to native code, and shapes that mislead.
#include <csignal>
#include <cstdlib>

#include <catch2/catch.hpp>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "called_kernel.hpp"
#include "defining.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

double result_of(const std::string& code, Language language, double argument) {
  CalledKernel kernel(Source::text(code, language), {.entry = "f"}, CalledKernel::roomy_bytes);
  return as<double>(kernel({one(argument)}));
}

/// The signal that ends a call, or 0.
int signal_from(CalledKernel kernel) {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    for (const int number : {SIGSEGV, SIGILL, SIGTRAP}) std::signal(number, SIG_DFL);
    try {
      kernel.call_once({one(1)});
    } catch (...) {
      std::_Exit(EXIT_FAILURE);
    }
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  REQUIRE(::waitpid(child, &status, 0) == child);
  return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

std::string warnings_of(const std::string& code, const std::string& shapes) {
  const Descriptor log = memory_file("log");
  const Descriptor original(::dup(STDERR_FILENO));
  ::dup2(log.get(), STDERR_FILENO);
  const auto error = error_from([&] { Defining().cpp(code, {.shapes = shapes}); });
  ::dup2(original.get(), STDERR_FILENO);
  REQUIRE(error == "nothing was thrown");
  ::lseek(log.get(), 0, SEEK_SET);
  return std::string(text_of(read_all(log.get(), "the log").span()));
}

TEST_CASE_METHOD(Defining, "A function named like the library's is the one that runs") {
  const std::string rounds = "double round(double x) { return (long)(x * 100 + .5) / 100.; }\n";
  const std::string calls = "double f(double x) { return round(x); }\n";
  const std::string header = "#include <math.h>\n";
  const std::vector<std::string> sources{rounds + calls, header + calls + rounds,
                                         "inline " + rounds + calls,
                                         "__attribute__((used, noinline)) " + rounds + calls};
  for (const auto& code : sources) {
    CAPTURE(code);
    CHECK(result_of(code, Language::c, 1.234) == 1.23);
  }
  CHECK(c(header + calls + rounds, {.entry = "f"}).id != c(header + calls).id);
  CHECK(result_of("double pow(double a, double b) { return a + b; } int abs(int a) { return 7; }"
                  "double f(double x) { return pow(x, 2) + abs(-1); }",
                  Language::c, 5) == 14);
  CHECK(result_of("#include <cmath>\ndouble exp(double x) noexcept { return x + 1; }"
                  "double f(double x) { return exp(x) + exp(2.); }",
                  Language::cpp, 5) == 9);
}

TEST_CASE_METHOD(Defining, "A constant in shapes stands for its value") {
  const std::string code = "\nvoid f(const double *x, double *y) { y[3] = x[3]; }";
  const KernelOptions named{.shapes = "x[N] out y[N]"};
  const KernelOptions numbered{.shapes = "x[4] out y[4]"};
  for (const std::string constant : {"#define N (1 << 2)", "enum { N = 4 };", "const int N = 4;",
                                     "enum { M = 2 };\n#define N M * sizeof(short)"}) {
    CAPTURE(constant);
    CHECK(c(constant + code, named).id == c(code, numbered).id);
    CHECK(cpp(constant + code, named).id == cpp(code, numbered).id);
  }
  CHECK(c(code, {.shapes = named.shapes, .defines = {"N=4"}}).id == c(code, numbered).id);
  CHECK(cpp("const int N = 9; namespace a { constexpr long N = 4;" + code + "}", named).id ==
        cpp(code, numbered).id);

  auto hidden = CalledKernel::c("enum { N = 4 }; int f(const int *x, int N) { return N; }", "x[N]");
  CHECK(as<int>(hidden({many<int>({1, 2})})) == 2);

  for (const std::string unfit : {"#define N 1.5", "#define N", "#define N 4 4", "#define N absent",
                                  "extern const int N;", "int N = 4;"}) {
    CAPTURE(unfit);
    CHECK_THAT(error_from([&] { c(unfit + code, named); }), Contains("N, which is not a constant"));
    CHECK_THAT(error_from([&] { cpp(unfit + code, named); }),
               Contains("N, which is not a constant"));
  }
}

TEST_CASE("A dimension that the code can't know gives a warning") {
  const std::string code = "double f(const double *x, int n) { return x[n - 1]; }";
  CHECK_THAT(warnings_of(code, "x[m]"), Contains("dimension m") && Contains("pointer x"));
  CHECK(warnings_of(code, "x[n]").empty());
  CHECK(warnings_of("void f(const int *x, const int *y) {}", "x[m] y[m]").empty());
  CHECK(warnings_of("#include <span>\nvoid f(std::span<const int> x) {}", "x[m]").empty());
}

TEST_CASE_METHOD(Defining, "A declared length is never set aside in silence") {
  const std::string code = "double f(int n, const double x[n << 1]) { return x[n]; }";
  CHECK_THAT(error_from([&] { c(code); }), Contains("length of x") && Contains("can't be read"));
  CHECK_THAT(warnings_of(code, "x[n]"), Contains("length of x") && Contains("can't be read"));
  CHECK_THAT(warnings_of("void f(int n, const int x[2 * n]) {}", "x[n]"), Contains("overrides"));
  CHECK(warnings_of("void f(int n, const int x[n]) {}", "x[n]").empty());
}

TEST_CASE("A null pointer or a missing return crashes") {
  CHECK(signal_from(CalledKernel::c("int f(int a) { int *p = 0; *p = a; return 3; }")) == SIGSEGV);
  CHECK(signal_from(CalledKernel::cpp("int f(int a) { int *p = 0; return *p; }")) == SIGSEGV);
  CHECK(signal_from(CalledKernel::cpp("int f(int a) { a++; }")) != 0);
  CHECK(signal_from(CalledKernel::cpp("int f(int a) { if (a > 5) return 1; }")) != 0);
  CHECK(signal_from(CalledKernel::cpp("int f(int a) { if (a < 5) return 1; }")) == 0);
}

TEST_CASE_METHOD(Defining, "A struct with two fields of one name is refused") {
  CHECK_THAT(error_from([&] {
               cpp("struct A { int x; }; struct B : A { int x; double y; }; void f(B b) {}");
             }),
             Contains("two fields named x"));
}

#ifdef __x86_64__
TEST_CASE_METHOD(Defining, "Choosing code by CPU is refused by name") {
  for (const char* code :
       {R"(int f() { return __builtin_cpu_supports("avx2"); })",
        R"(__attribute__((target_clones("avx2", "default"))) int g(int a) { return a; }
                              int f() { return g(1); })"}) {
    CHECK_THAT(error_from([&] { c(code, {.entry = "f"}); }),
               Contains("target_clones, __builtin_cpu_supports") && !Contains("__cpu_model"));
  }
}
#endif

}  // namespace
}  // namespace kernelcast::testing
