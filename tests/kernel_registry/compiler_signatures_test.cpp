// What the front end reads from a source: its entry, its signature and its headers.
#include <catch2/catch.hpp>

#include "defining.hpp"
#include "harness/programs.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

struct Case {
  std::string code;
  std::string shapes;
  std::string expected;
};

class InFolder {
 public:
  explicit InFolder(const std::filesystem::path& folder) { std::filesystem::current_path(folder); }
  InFolder(const InFolder&) = delete;
  InFolder& operator=(const InFolder&) = delete;
  ~InFolder() { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
};

TEST_CASE_METHOD(Defining, "Signatures are read from C") {
  const std::vector<Case> cases{
      {"void f() {}", "", "() -> ()"},
      {"_Bool f(signed char a, unsigned short b, long c, float _Complex d) { return 0; }", "",
       "(a: int8, b: uint16, c: int64, d: complex64) -> bool"},
      {"void f(const double *x, long n, double *y) {}", "x[n] out y[n-1]",
       "(x: float64[n]) -> float64[n-1]"},
      {"void f(float a, const float *x, float *y, int n) {}", "x[n] inout y[n]",
       "(a: float32, x: float32[n], y: float32[n]) -> float32[n]"},
      {"void f(int n, int *y) {}", "out y[n]", "(n: int32) -> int32[n]"},
      {"void f(const int *a, int *y) {}", "a[r,c] out y[c]", "(a: int32[r,c]) -> int32[c]"},
      {"void f(int m, int k, const double a[m][k], double c[k][2 * m]) {}", "out c",
       "(a: float64[m,k]) -> float64[k,2*m]"},
      {"void f(const double v[3], const float (*p)[2], int n) {}", "p[n]",
       "(v: float64[3], p: float32[n,2]) -> ()"},
      {"int f(const char *text, int *hits, int cap) { return 0; }", "out hits[cap]:return",
       "(text: string, cap: int32) -> int32[cap]"},
      {"void f(char name[16], int *y, int *count) {}", "out name out y[4]:count out count[]",
       "() -> (string, int32[4])"},
      {"const char *f(const void *data, int size) { return 0; }", "data[size]",
       "(data: bytes) -> string"},
      {"enum E { e = -1 }; typedef struct { enum E e; struct { float v[2][3]; } in; } S;\n"
       "void f(const S *s, S *t) {}",
       "s[] out t[]",
       "(s: {e: int32, in: {v: float32[2,3]}}) -> {e: int32, in: {v: float32[2,3]}}"},
  };
  for (const auto& [code, shapes, expected] : cases) {
    CAPTURE(code);
    CHECK(describe(c(code, {.shapes = shapes}).signature) == expected);
  }
}

TEST_CASE_METHOD(Defining, "Signatures are read from C++") {
  const std::vector<Case> cases{
      {"std::vector<double> f(std::span<const double> x, std::span<int> y) { return {}; }",
       "x[n] out y[n]", "(x: float64[n]) -> (float64[:], int32[n])"},
      {"std::tuple<double, std::string> f(kernelcast::View<const float, 3> g, std::string_view m,"
       " const std::string& s) { return {}; }",
       "", "(g: float32[:,:,:], m: string, s: string) -> (float64, string)"},
      {"std::pair<kernelcast::Array<int, 2>, std::vector<std::byte>> f(std::span<const std::byte> "
       "b, std::span<const int, 4> four) { return {}; }",
       "", "(b: bytes, four: int32[4]) -> (int32[:,:], bytes)"},
      {"std::array<int, 2> f(const std::vector<std::array<double, 3>>& p, long& n) { return {}; }",
       "out n", "(p: float64[:,3]) -> (int32[:], int64)"},
      {"enum class E : short { e }; struct B { E e; }; template <class T> struct S : B { "
       "std::array<T, 2> v; }; void f(const S<bool>& s) {}",
       "", "(s: {e: int16, v: bool[2]}) -> ()"},
      {"void f(int n, const double a[n][n], std::vector<int>& found) {}", "out found",
       "(a: float64[n,n]) -> int32[:]"},
  };
  for (const auto& [code, shapes, expected] : cases) {
    CAPTURE(code);
    const auto kernel = cpp("#include <kernelcast/kernelcast.hpp>\n" + code, {.shapes = shapes});
    CHECK(describe(kernel.signature) == expected);
  }
}

TEST_CASE_METHOD(Defining, "A kernel can use View with no include") {
  const auto kernel = cpp("int f(kernelcast::View<const int, 2> g) { return g(0, 0); }");
  CHECK(describe(kernel.signature) == "(g: int32[:,:]) -> int32");
}

TEST_CASE_METHOD(Defining,
                 "The entry is the one function that is not static or main or a template") {
  CHECK(cpp(R"(
    static int a() { return 1; }
    namespace { int b() { return 2; } }
    template <class T> T c(T x) { return x; }
    struct S { int d() { return 3; } static int e() { return 4; } };
    bool operator==(S, S) { return true; }
    int declared_only();
    extern "C" { int chosen() { return a() + b(); } }
    int main() { return chosen(); })")
            .name == "chosen");
}

TEST_CASE_METHOD(Defining, "Any function can be named as the entry") {
  const std::string code = R"(
    static char f() { return 0; }
    namespace a::b { short f() { return 0; } int only() { return 0; } }
    class S { static long f() { return 0; } };)";
  const auto signature = [&](const char* entry) {
    return describe(cpp(code, {.entry = entry}).signature);
  };
  CHECK(describe(cpp(code, {.entry = "f"}).signature.returned.at(0)).ends_with("int8"));
  CHECK(signature("a::b::f") == "() -> int16");
  CHECK(signature("::a::b::f") == "() -> int16");
  CHECK(signature("only") == "() -> int32");
  CHECK(signature("S::f") == "() -> int64");
}

TEST_CASE_METHOD(Defining, "Relative paths start from the caller's folder at each call") {
  const TemporaryFolder folder;
  for (const std::string type : {"float", "double"}) {
    write_file(folder.path() / type / "source/-k.c",
               "#include \"near.h\"\n#include <far.h>\nNear f(Far x) { return x * SCALE; }");
    write_file(folder.path() / type / "source/near.h", "typedef " + type + " Near;");
    write_file(folder.path() / type / "headers/far.h", "typedef " + type + " Far;");
    const std::string expected =
        type == "float" ? "(x: float32) -> float32" : "(x: float64) -> float64";
    {
      const InFolder inside(folder.path() / type);
      const KernelOptions options{.defines = {"SCALE=2"}, .include_dirs = {"headers"}};
      CHECK(describe(compiler.define(Source::file("source/-k.c"), options).signature) == expected);
      CHECK(describe(c("#include \"headers/far.h\"\nFar f(Far x) { return x; }").signature) ==
            expected);
    }
    const InFolder inside(folder.path() / type / "source");
    const KernelOptions options{.defines = {"SCALE"}, .include_dirs = {"../headers"}};
    CHECK(describe(compiler.define(Source::file("-k.c"), options).signature) == expected);
  }
}

}  // namespace
}  // namespace kernelcast::testing
