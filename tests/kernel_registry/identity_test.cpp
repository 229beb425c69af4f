// Which edits keep a kernel's ID, and which change it.
#include <algorithm>
#include <numeric>
#include <set>

#include <catch2/catch.hpp>

#include "defining.hpp"
#include "harness/programs.hpp"
#include "support/files.hpp"

namespace kernelcast::testing {
namespace {

TEST_CASE_METHOD(Defining, "The ID of C survives names and layout and order and unused code") {
  const auto first = c(R"(#include <assert.h>
    struct Point { double x, y; };
    int calls; double scale = 2;
    double square(double v) { ++calls; assert(v < 9); return v * v; }
    double twice(double v) { __asm__(""); return scale++ * v; }
    double f(const struct Point *p, int n) {
      assert(n > 0);
      double a = 0, b = 1;
      for (int i = 0; i < n; ++i) { a += square(p[i].x); b *= twice(p[i].y); }
      return a + b + calls;
    })",
                       {.entry = "f", .shapes = "p[n]"});
  const auto second = c(R"(// A comment.
    #include <stdio.h>
    #include <assert.h>
    void unused(int u) { assert(u); puts("unused"); }
    typedef struct Pair { double first; double second; } Pair;
    static double factor = 2;
    static int counter;
    static double doubled(double w) {
      __asm__("");
      return factor++ * w;
    }
    static double squared(double w) { ++counter; assert(w<9); return w * w; }
    double g(const Pair *pairs, int count) {
      assert(count > 0);
      int never_used;
      double product, sum;
      sum = 0; product = 1;
      for (int k = 0; k < count; ++k) {
        sum += squared(pairs[k].first);
        product *= doubled(pairs[k].second);
      }
      return sum + product + counter;
    })",
                        {.entry = "g", .shapes = " pairs[ count ]"});
  CHECK(first.id.hex() == second.id.hex());
  CHECK(first.texts ==
        std::vector<std::string>{"<source>:7: assert(n > 0)", "<source>:4: assert(v < 9)"});
  CHECK(second.texts ==
        std::vector<std::string>{"<source>:14: assert(count > 0)", "<source>:12: assert(w<9)"});
}

TEST_CASE_METHOD(Defining,
                 "The ID of C++ survives namespaces and renamed types and unused headers") {
  const auto first = cpp(R"(#include <vector>
    enum class Mode { a, b };
    struct Item { Mode mode; float weight; };
    template <class T> T same(T x) { return x; }
    std::vector<Item> f(std::vector<Item> items) { items.push_back(same(items[0])); return items; })");
  const auto second = cpp(R"(#include <eigen3/Eigen/Core>
    #include <vector>
    namespace shop {
    struct Unused { Unused() {} } unused;
    enum class Way { x, y };
    struct Thing { Way way; float mass; };
    template <class U> U keep(U u) { return u; }
    std::vector<Thing> g(std::vector<Thing> all) { all.push_back(keep(all[0])); return all; }
    })");
  CHECK(first.id.hex() == second.id.hex());
}

TEST_CASE_METHOD(Defining,
                 "The ID of C++ survives any order of functions that do and do not throw") {
  const std::string declarations = R"(#include <string>
    int quiet(int); int loud(int); int guarded(int); int f(int);)";
  std::vector<std::string> functions{
      "int f(int x) { std::string a(quiet(x), 'a'); for (int i = 0; i < x; ++i) {"
      "  std::string b = a; a += char(guarded(i)); if (quiet(i)) a += char(loud(b[0])); }"
      "  return a[0]; }",
      "int guarded(int x) { try { return quiet(x); } catch (...) { return loud(x); } }",
      "int loud(int x) { if (x > 9) throw x; return quiet(x); }",
      "int quiet(int x) { return x + 1; }"};
  std::set<KernelId> ids;
  for (int turn = 0; turn < 4; ++turn) {
    ids.insert(
        cpp(std::accumulate(functions.begin(), functions.end(), declarations), {.entry = "f"}).id);
    std::rotate(functions.begin(), functions.end() - 1, functions.end());
  }
  CHECK(ids.size() == 1);
}

TEST_CASE_METHOD(Defining, "The ID is the same from any file or folder or helper") {
  const std::string code = "#include <assert.h>\nint f(int x) { assert(x); return x; }";
  const TemporaryFolder folder;
  const auto id = c(code).id.hex();
  for (const char* name : {"a/one.c", "b/deeper/two.c"}) {
    const auto source = Source::file(write_file(folder.path() / name, code));
    CHECK(compiler.define(source, {}).id.hex() == id);
    CHECK(CompilerClient().define(source, {}).id.hex() == id);
  }
}

TEST_CASE_METHOD(Defining, "The ID changes with whatever can change behaviour") {
  const TemporaryFolder folder;
  write_file(folder.path() / "outer.h", "#include \"inner.h\"");
  const auto id = [&](const std::string& inner, const std::string& define, const char* shapes) {
    write_file(folder.path() / "inner.h", inner);
    return c("#include <outer.h>\nvoid f(int *x, int n) { x[0] = g(n) + K; }",
             {.shapes = shapes, .defines = {define}, .include_dirs = {folder.path()}})
        .id;
  };
  const std::string callee = "static int g(int n) { return n + 1; }";
  const std::vector ids{
      id(callee, "K=1", "out x[n]"),
      id("static int g(int n) { return n + 2; }", "K=1", "out x[n]"),
      id("static int g(int n) { return n - 1; }", "K=1", "out x[n]"),
      id(callee + "\nint puts(const char *);\n"
                  "__attribute__((constructor)) void hello() { puts(\"hello\"); }",
         "K=1", "out x[n]"),
      id(callee, "K=2", "out x[n]"),
      id(callee, "K=1", "out x[n+1]"),
      id(callee, "K=1", "inout x[n]"),
  };
  CHECK(std::set(ids.begin(), ids.end()).size() == ids.size());
  CHECK(id(callee, "K=1", "out x[n]") == ids[0]);
}

TEST_CASE_METHOD(Defining, "The ID ignores file times and how a header is found") {
  const TemporaryFolder folder;
  const std::string header = "#include <assert.h>\nstatic int g(int x) { assert(x); return x; }";
  const auto path =
      write_file(folder.path() / "a.c", "#include \"g.h\"\nint f(int x) { return g(x); }");
  const auto header_path = write_file(folder.path() / "g.h", header);
  const auto id = compiler.define(Source::file(path), {}).id.hex();
  for (const auto& file : {path, header_path}) {
    std::filesystem::last_write_time(file, last_write_time(file) - std::chrono::hours(1000));
  }
  CHECK(compiler.define(Source::file(path), {}).id.hex() == id);
  CHECK(c("#include <g.h>\nint f(int x) { return g(x); }", {.include_dirs = {folder.path()}})
            .id.hex() == id);
  CHECK(c(header + "int f(int x) { return g(x); }", {.entry = "f", .defines = {"UNUSED=1"}})
            .id.hex() == id);
}

TEST_CASE_METHOD(Defining, "Each option changes the ID") {
  const std::string code = R"(struct State { int bias; };
    struct State *one(void) { static struct State state = {1}; return &state; }
    struct State *two(void) { static struct State state = {2}; return &state; }
    int f(struct State *state, int x) { return x + state->bias; }
    int g(struct State *state, int x) { return x - state->bias; })";
  const KernelOptions base{.entry = "f", .setup = "one"};
  std::vector<KernelOptions> all(7, base);
  all[1].entry = "g";
  all[2].setup = "two";
  all[3].libraries = {"m"};
  all[4].fast_math = true;
  all[5].openmp = true;
  all[6].debug = true;
#ifdef __x86_64__
  all.emplace_back(base).min_cpu = "x86-64-v2";
  all.emplace_back(base).min_cpu = "x86-64-v3";
#endif
  std::set<KernelId> ids;
  for (const auto& options : all) {
    const KernelId id = c(code, options).id;
    CHECK(ids.insert(id).second);
    CHECK(CompilerClient().define(Source::text(code, Language::c), options).id == id);
    CHECK((c("// A line more.\n" + code, options).id == id) == !options.debug);
  }
}

TEST_CASE_METHOD(Defining, "The ID follows the names and lines that the code can observe") {
  const std::string line = "int f(void) { return __LINE__; }";
  CHECK(c(line).id != c("\n" + line).id);
  CHECK(c("int f(int i) { return __func__[i]; }").id !=
        c("int g(int i) { return __func__[i]; }").id);
  CHECK(cpp("struct A {}; void f() { throw A(); }").id !=
        cpp("struct B {}; void f() { throw B(); }").id);
  const std::string plain = "int f(int x) { return x; }";
  CHECK(cpp("extern \"C\" int rand(); int unused = rand();" + plain).id != cpp(plain).id);
}

TEST_CASE_METHOD(Defining, "Parameters count in the ID by position and not by name") {
  const auto id = c("int f(int a, int b) { return a - b; }").id;
  CHECK(c("int f(int b, int a) { return b - a; }").id == id);
  CHECK(c("int f(int a, int b) { return b - a; }").id != id);
}

TEST_CASE_METHOD(Defining, "The ID survives renaming an inline variable that has a destructor") {
  const auto with_name = [&](const std::string& name) {
    return cpp("struct P { int a; ~P() {} }; inline P " + name + "{1}; int f() { return " + name +
                   ".a; }",
               {.entry = "f"})
        .id.hex();
  };
  CHECK(with_name("first") == with_name("second"));
}

}  // namespace
}  // namespace kernelcast::testing
