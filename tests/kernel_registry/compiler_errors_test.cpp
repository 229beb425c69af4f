// Sources and options that make no kernel, and what the user is told.
#include <catch2/catch.hpp>

#include "defining.hpp"
#include "harness/programs.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

struct Refusal {
  std::string code;
  std::string shapes;
  std::string message;
  std::string entry{};
};

void check_refused(Language language, const std::vector<Refusal>& refusals) {
  CompilerClient compiler;
  for (const auto& refusal : refusals) {
    CAPTURE(refusal.code, refusal.shapes);
    const auto message = error_from([&] {
      compiler.define(Source::text(refusal.code, language),
                      {.entry = refusal.entry, .shapes = refusal.shapes});
    });
    CHECK_THAT(message, Contains(refusal.message));
    CHECK_THAT(message, !Contains("__kernelcast") && !Contains("wrapper"));
  }
}

TEST_CASE_METHOD(Defining, "A syntax error shows Clang's diagnostic with file and line") {
  const TemporaryFolder folder;
  const auto path = write_file(folder.path() / "bad.c", "int f(int x) {\n  return x +;\n}\n");
  CHECK_THAT(
      error_from([&] { compiler.define(Source::file(path), {}); }),
      Contains(path.string() + ":2:13: error: expected expression") && Contains("return x +;"));
}

TEST_CASE("No diagnostic shows the generated wrapper") {
  check_refused(
      Language::cpp,
      {{"int f(int x) { return x;", "", "<source>:1:25: error: expected '}'"},
       {"int f(int x) { return x; }\nstruct S {}", "", ":2:12: error: expected ';' after struct"},
       {"namespace n { int f(int x) { return x; }", "", "error: expected '}'"},
       {"int f(int x) { return x; }\n#if 1\n", "", "unterminated conditional"},
       {"#include <absent.h>", "", "'absent.h' file not found"},
       {"template <class T> int g(T t) { return t.x; }\nint f(int a) { return g(a); }", "",
        ":1:41: error: member reference"},
       {"struct S { int x; S(const S&) = delete; }; int f(S s) { return s.x; }", "",
        "can't be called as a kernel: call to deleted constructor of 'S'"}});
}

TEST_CASE("A missing or ambiguous entry lists the functions found") {
  const std::string three = "int f() { return 1; }\nstatic void g() {}\nint h() { return 2; }";
  const std::string listed = "f (line 1), g (static, line 2), h (line 3)";
  check_refused(Language::cpp,
                {{three, "", "name one with `entry`: " + listed},
                 {three, "", "no function k to call; it defines " + listed, "k"},
                 {"static void g() {}", "", "name one with `entry`: g (static, line 1)"},
                 {"int f(); int main() { return 0; }", "", "defines no function to call"},
                 {"", "", "defines no function to call"},
                 {"namespace a { void f() {} } namespace b { void f() {} }", "",
                  "give its full name: a::f (line 1), b::f (line 1)", "f"}});
}

TEST_CASE("An entry that is overloaded or a template or variadic is refused") {
  check_refused(
      Language::cpp,
      {{"void f(int) {}\nvoid f(float) {}", "", "overloaded: f (line 1), f (line 2)", "f"},
       {"template <class T> T f(T x) { return x; }", "", "f is a template"},
       {"int f(auto x) { return 1; }", "", "f is a template", "f"},
       {"int f(int n, ...) { return n; }", "", "f is variadic"}});
}

TEST_CASE("A type that is not a value is named with the reason") {
  check_refused(
      Language::c,
      {{"void f(long double x) {}", "", "f: parameter x (long double) is not supported"},
       {"void f(__int128 x) {}", "", "is not among the numbers"},
       {"void f(const double **x) {}", "x[n]", "is an address"},
       {"struct S { void (*g)(void); }; void f(struct S s) {}", "", "a function is not a value"},
       {"struct S { struct { int *p; } in; }; void f(struct S s) {}", "",
        "in field in, in field p, int * is an address"},
       {"struct S { int b : 3; }; void f(struct S s) {}", "", "in field b, a bit-field"},
       {"struct S { int n; int v[]; }; void f(const struct S *s) {}", "s[]", "no fixed length"},
       {"union U { int i; }; void f(union U u) {}", "", "union U is a union"},
       {"struct S; void f(const struct S *s) {}", "s[]", "declared but not defined"},
       {"struct S {}; void f(struct S s) {}", "", "has no fields"},
       {"void f(int n, const int a[n][n % 2]) {}", "", "lengths may use only parameters"},
       {"double *f() { return 0; }", "", "the return type (double *) is not supported"},
       {"char *f() { return 0; }", "", "no length or owner"}});
  check_refused(
      Language::cpp,
      {{"struct S { int x; virtual void g(); }; void f(const S& s) {}", "", "virtual functions"},
       {"struct S { int x; ~S(); }; void f(const S& s) {}", "", "copy constructor or destructor"},
       {"#include <map>\nvoid f(const std::map<int, int>& m) {}", "",
        "parameter m (const std::map<int, int> &) is not supported"},
       {"#include <string>\nstruct S { std::string name; }; S f() { return {}; }", "",
        "the return type (S) is not supported: in field name, std::string is not"},
       {"#include <string_view>\nvoid f(std::wstring_view s) {}", "", "strings are made of char"}});
}

TEST_CASE("A pointer with no shape or no direction gets a suggestion") {
  const std::string code = "void f(int mode, const double *x, long count, double *y) {}";
  check_refused(Language::c,
                {{code, "out y[3]",
                  "parameter x (const double *) is a pointer with no shape; give its length in "
                  "shapes, as in \"x[count]\", or \"x[]\" for one value"},
                 {code, "x[count] y[count]",
                  "parameter y (double *) is not const, so shapes must say which way it goes: "
                  "\"in y[count]\", \"out y[count]\" or \"inout y[count]\""},
                 {code, "x[count] out y", "as in \"out y[count]\""},
                 {"void f(char *s) {}", "out s", "output s (char *) has no shape"}});
  check_refused(Language::cpp,
                {{"void f(int& n) {}", "", "\"out n\""},
                 {"void f(kernelcast::View<int, 2> v) {}", "out v", "out v[n1,n2]"}});
}

TEST_CASE("Shapes that don't fit the function name the culprit") {
  const std::string code =
      "double f(const double *x, int n, float s, double *y, int *k) {return 0;}";
  const std::string rest = " out y[n] out k[]";
  check_refused(
      Language::c,
      {{code, "x[n", "expected ',' or ']'"},
       {code, "z[n]", "shapes names z, which is not a parameter; the parameters are x, n, s, y, k"},
       {code, "out x[n]" + rest, "parameter x (const double *) can't be an output"},
       {code, "x[n] n[3]" + rest, "shapes gives n rank 1, but its type (int) has rank 0"},
       {code, "x[s]" + rest, "the shape of x uses s, which is not an integer"},
       {code, "x[2*m]" + rest, "nothing gives the dimension m in the shape of x"},
       {code, "x[n] out y[m] out k[]", "nothing gives the dimension m in the shape of y"},
       {code, "x[n] out y[k] out k[]", "the shape of y uses the output k"},
       {code, "x[n]:k" + rest, "x can't be trimmed"},
       {code, "x[n] out y[n]:return out k[]", "the returned value, which is not an integer"},
       {code, "x[n] out y[n]:n out k[]", "y is trimmed to n, which is not an integer output"},
       {"void f(const int a[][3]) {}", "a[n,3,2]",
        "rank 3, but its type (const int[][3]) has rank 2"},
       {"void f(const int a[][3]) {}", "a[n,4]", "axis 1 of a another length"},
       {"void f(const void *p) {}", "p[m,n]", "is bytes, which have rank 1"}});
}

TEST_CASE_METHOD(Defining, "An undefined symbol is named by define if the entry reaches it") {
  CHECK_THAT(error_from([&] { cpp("namespace n { int g(double); } int f() { return n::g(1); }"); }),
             Contains("f: undefined symbol n::g(double)"));
  // The helper's own libraries must not count.
  CHECK_THAT(error_from([&] { c("extern int v; int crc32(); int f() { return v + crc32(); }"); }),
             Contains("undefined symbols crc32, v"));
  CHECK_NOTHROW(c("int g(); int unused() { return g(); } void f() {}", {.entry = "f"}));
}

TEST_CASE_METHOD(Defining, "A path that is no source file is an ArgumentError") {
  const TemporaryFolder folder;
  const auto error = [&](const std::filesystem::path& path) {
    return error_from<ArgumentError>([&] { compiler.define(Source::file(path), {}); });
  };
  CHECK_THAT(error(folder.path() / "absent.c"), Contains("absent.c: No such file"));
  CHECK_THAT(error(folder.path()), Contains(folder.path().string() + " is a folder"));
  CHECK_THAT(error(write_file(folder.path() / "k.f90", "end")),
             Contains("k.f90: a source file ends in .c, .cpp, .cc, .cxx, .ll or .bc"));
}

}  // namespace
}  // namespace kernelcast::testing
