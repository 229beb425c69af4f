// Several files as one kernel, and the options that change how they are compiled.
#include <set>

#include "kernel_registry/compiler_protocol.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "making.hpp"

namespace kernelcast::testing {
namespace {

TEST_CASE_METHOD(Making, "Files in three languages make one kernel in any order") {
  std::vector<File> sources{
      {"a.c", R"(static int base = 10; static int step(int x) { return x + base; }
                 int from_cpp(int), from_ir(int);
                 int run(int x) { return from_ir(from_cpp(step(x))); })"},
      {"b.cpp", R"(static int base = 3; static int step(int x) { return x * base; }
                   extern "C" int from_cpp(int x) { return step(x); })"},
      {"c.ll", "define i32 @from_ir(i32 %x) {\n %y = sub i32 0, %x\n ret i32 %y\n}"}};
  const Definition first = files(sources);
  CHECK(first.name == "run");
  CHECK(int_from(first, 1) == -33);
  while (std::ranges::next_permutation(sources, {}, &File::name).found) {
    CHECK(files(sources).id == first.id);
  }
  CHECK(int_from(files(sources, {.entry = "from_ir"}), 4) == -4);
  CHECK(int_from(files(sources, {.entry = "from_cpp"}), 4) == 12);
}

TEST_CASE_METHOD(Making, "Files share templates and exceptions under every option") {
  write("shared.hpp", R"(#include <vector>
    struct Negative { int value; };
    inline int calls = 0;
    std::vector<int> repeat(int n);
    extern "C" int add(int, int);)");
  const File entry{"f.cpp", R"(#include "shared.hpp"
    int f(int n) {
      calls = 0;
      try { return add(repeat(n).at(0), calls); } catch (const Negative& bad) { return bad.value; }
    })"};
  const File thrower{"repeat.cpp", R"(#include "shared.hpp"
    std::vector<int> repeat(int n) {
      if (n < 0) throw Negative{n};
      ++calls;
      return std::vector<int>(n, 10 * n);
    })"};
  const File adder{"add.c", "int add(int a, int b) { return a + b; }"};
  const bool all = GENERATE(false, true);
  const KernelOptions options{.fast_math = all, .openmp = all, .debug = all};
  CalledKernel f(files({entry, thrower, adder}, options));
  CHECK(as<int>(f({one(3)})) == 31);
  CHECK(as<int>(f({one(-3)})) == -3);
  CHECK(files({adder, thrower, entry}, options).id == f.definition().id);
}

TEST_CASE_METHOD(Making, "Constructors run in the order of their files") {
  const auto appending = [](const std::string& digit) {
    return File{digit + ".cpp",
                "extern int trail; static int run = trail = 10 * trail + " + digit + ";"};
  };
  const File entry{"f.cpp", "int trail; int f(int) { return trail; }"};
  CHECK(int_from(files({appending("1"), entry, appending("2")}), 0) == 12);
  CHECK(int_from(files({appending("2"), appending("1"), entry}), 0) == 21);
}

TEST_CASE_METHOD(Making, "The setup function may be in another file and language") {
  const File entry{"f.c", R"(typedef struct Index Index;
                             int find(const Index *index, int x);
                             int f(Index *index, int x) { return find(index, x); })"};
  const File setup{"index.cpp", R"(struct Index { int offset; };
                      extern "C" int find(const Index *index, int x) { return index->offset + x; }
                      Index *build(int offset) { return new Index{offset}; })"};
  const Definition kernel = files({entry, setup}, {.setup = "build"});
  CHECK(as<int>(bound(kernel, {{"offset", one(40)}})({one(2)})) == 42);
  CHECK(files({setup, entry}, {.entry = "f", .setup = "build"}).id == kernel.id);
}

TEST_CASE_METHOD(Making, "A library function that one file redefines is redefined for all") {
  const File caller{"f.c", "#include <stdlib.h>\nint f(int x) { return abs(x) + abs(-1); }"};
  const File in_c{"abs.c", "int abs(int x) { return 100; }"};
  CHECK(int_from(files({caller, in_c}), 5) == 200);
  CHECK(int_from(files({in_c, caller}), 5) == 200);
  const File in_ir{"abs.ll", "define i32 @abs(i32 %x) {\n ret i32 7\n}"};
  CHECK(int_from(files({caller, in_ir}, {.entry = "f"}), 5) == 14);
  CHECK(int_from(files({caller, {"own.c", "static int abs(int x) { return 0; }"}}), -5) == 6);
}

TEST_CASE_METHOD(Making, "What clashes between files is named with the files") {
  const auto refusal = [&](const std::string& a, const std::string& b, const std::string& entry) {
    return error_from([&] { files({{"a.c", a}, {"b.c", b}}, {.entry = entry}); });
  };
  CHECK_THAT(refusal("int v = 1; void f(void) {}", "int v = 2;", "f"),
             Contains("duplicate symbol: v is defined in") && Contains("a.c") && Contains("b.c"));
  CHECK_THAT(refusal("void f(void) {}", "void f(void) {}", "f"),
             Contains("f is defined in several files") && Contains("a.c") && Contains("b.c"));
  CHECK_THAT(
      refusal("void f(void) {}", "\nvoid g(void) {}", ""),
      Contains("name one with `entry`") && Contains("a.c, line 1)") && Contains("b.c, line 2)"));
  CHECK_THAT(refusal("void f(void) {}", "int broken(", "f"), Contains("b.c:1:12: error"));
  CHECK_THAT(refusal("void g(void); void f(void) { g(); }", "", "f"),
             Contains("undefined symbol g") && Contains("`libraries`") && Contains("--source"));
}

TEST_CASE_METHOD(Making, "An entry's name may recur as a static or a header's inline function") {
  write("shared.hpp", "inline int twice(int x) { return 2 * x; }");
  const std::string include = "#include \"shared.hpp\"\n";
  const std::vector<File> sources{{"a.cpp", include + "static int f(int) { return 1; }"},
                                  {"b.cpp", include + "int f(int) { return 2; }"}};
  CHECK(int_from(files(sources, {.entry = "f"}), 0) == 2);
  CHECK(int_from(files(sources, {.entry = "twice"}), 4) == 8);
}

TEST_CASE_METHOD(Making, "Each option and each input that matters changes the ID") {
  write("outer.h", "#include \"inner.h\"");
  write("inner.h", "enum { inner = 1 };");
  const File entry{"f.c", R"(#include "outer.h"
                             int g(int); int f(const int *x) { return g(*x) + inner + K; })"};
  const File callee{"g.c", "int g(int x) { return x + 1; }"};
  const KernelOptions plain{.shapes = "x[1]", .defines = {"K=1"}};
  std::set<std::string> bodies;
  const auto is_new = [&](const File& other, const auto& change) {
    KernelOptions options = plain;
    change(options);
    return bodies.emplace(text_of(files({entry, other}, options).packed.body.span())).second;
  };
  const auto nothing = [](KernelOptions&) {};
  CHECK(is_new(callee, nothing));
  CHECK_FALSE(is_new({"h.c", "int g(int renamed) { return renamed + 1; }"}, nothing));
  CHECK(is_new({"g.c", "int g(int x) { return x + 2; }"}, nothing));
  CHECK(is_new(callee, [](KernelOptions& options) { options.defines = {"K=2"}; }));
  CHECK(is_new(callee, [](KernelOptions& options) { options.shapes = "x[2]"; }));
  CHECK(is_new(callee, [](KernelOptions& options) { options.libraries = {"absent"}; }));
  CHECK(is_new(callee, [](KernelOptions& options) { options.fast_math = true; }));
  CHECK(is_new(callee, [](KernelOptions& options) { options.openmp = true; }));
  CHECK(is_new(callee, [](KernelOptions& options) { options.debug = true; }));
  for (const std::string& level : HostCpu::detect().levels()) {
    CHECK(is_new(callee, [&](KernelOptions& options) { options.min_cpu = level; }));
  }
  write("inner.h", "enum { inner = 5 };");
  CHECK(is_new(callee, nothing));
}

TEST_CASE_METHOD(Making, "Only with fast_math may operations be reordered") {
  const std::string code = "double f(double x) { return (x + 1e30) - 1e30; }";
  CHECK(as<double>(CalledKernel(c(code, {.fast_math = true}))({one(1.0)})) == 1);
  CHECK(as<double>(CalledKernel(c(code))({one(1.0)})) == 0);
}

TEST_CASE_METHOD(Making, "OpenMP pragmas need the option and leave no path or line in the ID") {
  const std::string code = R"(int f(int n) {
      int sum = 0;
      #pragma omp parallel num_threads(2) reduction(+ : sum)
      sum += n;
      return sum;
    })";
  const Definition parallel = files({{"a.c", code}}, {.openmp = true});
  CHECK(int_from(parallel, 5) == 10);
  CHECK(int_from(c(code), 5) == 5);
  CHECK(files({{"moved/b.c", "\n\n" + code}}, {.openmp = true}).id == parallel.id);
  const auto warnings = [&](bool openmp) {
    const Source source = Source::text(code, Language::c);
    return compiler.run_front_end(request_for(source, {.openmp = openmp})).warnings;
  };
  CHECK_THAT(warnings(false), Contains(":3:") && Contains("`openmp`"));
  CHECK(warnings(true).empty());
}

TEST_CASE_METHOD(Making, "With debug the ID follows lines and file names but not the folder") {
  const auto id_of_file = [&](const std::string& name, const std::string& prefix) {
    return files({{name, prefix + "int f(int x) { return 1 / x; }"}}, {.debug = true}).id;
  };
  const KernelId id = id_of_file("one/f.c", "");
  CHECK(id_of_file("two/f.c", "/* moved */") == id);
  CHECK(id_of_file("one/f.c", "\n") != id);
  CHECK(id_of_file("one/g.c", "") != id);
}

#ifdef __x86_64__
TEST_CASE_METHOD(Making, "The source sees the features of min_cpu") {
  const std::string code = R"(int f(int x) {
    #ifdef __SSE4_2__
      return __builtin_ia32_crc32si(x, 1);
    #endif
      return -1;
    })";
  CHECK(int_from(c(code, {.min_cpu = "x86-64-v2"}), 1) == 0);
  CHECK(int_from(c(code), 1) == -1);
  CHECK_THAT(error_from([&] { c(code, {.min_cpu = "haswell"}); }),
             Contains("\"haswell\", which is not a CPU level") && Contains("x86-64-v3"));
}
#endif

TEST_CASE_METHOD(Making, "Symbols are checked against those libraries that this host has") {
  const auto error = [&](const std::string& symbol, const std::string& library) {
    const std::string code = "int " + symbol + "(void); int f(void) { return " + symbol + "(); }";
    return error_from([&] { c(code, {.libraries = {library}}); });
  };
  CHECK(error("zlibCompileFlags", "z") == "nothing was thrown");
  CHECK_THAT(error("elsewhere", "z"), Contains("undefined symbol elsewhere"));
  CHECK(error("elsewhere", "only-on-workers") == "nothing was thrown");
  CHECK_THAT(error("rand", ""), Contains("`libraries` is empty"));
  CHECK_THAT(error("rand", "m\nz"), Contains("newline"));
}

}  // namespace
}  // namespace kernelcast::testing
