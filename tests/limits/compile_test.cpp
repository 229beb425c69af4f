// Sources that would take a compiler for ever, or all memory.

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <sys/stat.h>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/surroundings.hpp"
#include "kernel_registry/compiler_client.hpp"
#include "kernel_registry/limits.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

struct Compiling {
  /// The LimitError's message. The compiler must work afterwards, under the usual limits.
  std::string refusal(const Source& source, const char* variable = "UNUSED",
                      const char* value = nullptr) {
    std::string message = "it was accepted";
    try {
      const Setting setting(variable, value);
      compiler.define(source, {});
    } catch (const LimitError& error) {
      message = error.what();
    }
    CHECK(compiler.define(c_text("int f(int x) { return x; }"), {}).name == "f");
    return message;
  }

  [[nodiscard]] std::filesystem::path sparse_file(const std::string& name,
                                                  std::size_t size_bytes) const {
    const auto path = write_file(folder.path() / name, "");
    std::filesystem::resize_file(path, size_bytes);
    return path;
  }

  static Source including(const std::filesystem::path& path) {
    return c_text(fmt::format("#include \"{}\"\nint f(void) {{ return 1; }}", path.string()));
  }

  TemporaryFolder folder;
  CompilerClient compiler;
};

TEST_CASE_METHOD(Compiling, "a source or a header of too many bytes is not read") {
  const auto huge = sparse_file("huge.c", max_source_bytes + 1);
  CHECK_THAT(refusal(Source::file(huge)), Contains("huge.c is larger than its limit"));
  CHECK_THAT(refusal(including(huge)), Contains("256M for one file") && Contains("huge.c"));
  CHECK_THAT(refusal(including("/dev/zero")), Contains("256M for one file, with /dev/zero"));
  CHECK_NOTHROW(compiler.define(including("/dev/null"), {}));
}

TEST_CASE_METHOD(Compiling, "a header that never comes is waited for until the time limit") {
  const auto pipe = folder.path() / "pipe.h";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  CHECK(refusal(including(pipe), compile_time_variable, "0.2") ==
        "the compiler passed its limit of 0.2 s; KERNELCAST_COMPILE_TIMEOUT sets it");
}

TEST_CASE_METHOD(Compiling, "a pipe that nobody opens is given up long before that", "[slow]") {
  const auto pipe = folder.path() / "pipe.h";
  REQUIRE(::mkfifo(pipe.c_str(), 0600) == 0);
  CHECK_THAT(refusal(including(pipe)), Contains("10 s for a writer") && Contains("pipe.h"));
}

TEST_CASE_METHOD(Compiling,
                 "templates that multiply without end are stopped by time or by memory") {
  const Source bomb = cpp_text(R"(
      template <int Depth, long Path> struct Tree {
        static constexpr long size = Tree<Depth - 1, 2 * Path>::size + Tree<Depth - 1, 2 * Path + 1>::size;
      };
      template <long Path> struct Tree<0, Path> { static constexpr long size = 1; };
      long f() { return Tree<50, 0>::size; })");
  CHECK_THAT(refusal(bomb, compile_time_variable, "0.2"), Contains("limit of 0.2 s"));
  CHECK_THAT(refusal(bomb, compile_memory_variable, "64M"),
             Contains("limit of 64M of memory; KERNELCAST_COMPILE_MEMORY sets it"));
}

TEST_CASE_METHOD(Compiling, "Clang's own limits on depth and steps are limits too") {
  const auto [code, reason] = GENERATE(table<std::string, std::string>({
      {"template <int N> struct A { static const int n = A<N + 1>::n; }; int f() { return A<0>::n; "
       "}",
       "maximum depth of 1024"},
      {"constexpr int g() { for (int i = 1; i;) {} return 0; } int f() { constexpr int n = g(); "
       "return n; }",
       "step limit"},
      {"constexpr int g(int n) { return g(n + 1); } int f() { constexpr int n = g(0); return n; }",
       "512 calls"},
      {"int f() { " + std::string(3000, '{') + std::string(3000, '}') + " return 1; }",
       "bracket nesting"},
  }));
  CHECK_THAT(refusal(cpp_text(code)), Contains(reason));
}

TEST_CASE_METHOD(Compiling, "a header that includes itself is nested too deeply") {
  const auto header = write_file(folder.path() / "again.h", "#include \"again.h\"\n");
  CHECK_THAT(refusal(including(header)), Contains("nested too deeply"));
}

TEST_CASE_METHOD(Compiling, "a giant static array is refused before any worker sees it") {
  const std::string start = GENERATE("", " = {1}");
  CHECK_THAT(
      refusal(c_text("static char a[1L << 40]" + start + "; char f(long i) { return a[i]++; }")),
      Contains("f: its static variables take at least 1099511627776 bytes"));
}

TEST_CASE_METHOD(Compiling, "a setting that is no limit is refused by name") {
  const Setting setting(compile_time_variable, GENERATE("soon", "0", "-1", "nan", "5s"));
  CHECK_THROWS_AS(compiler.define(c_text("void f(void) {}"), {}), ArgumentError);
  CHECK_THROWS_WITH(compiler.define(c_text("void f(void) {}"), {}),
                    Contains(compile_time_variable));
}

TEST_CASE("a worker whose compiler passes a limit gives a LimitError and goes on working") {
  Cluster cluster;
  cluster.add_worker("small", 1, {}, {"KERNELCAST_COMPILE_MEMORY=200M"});
  Client client = Client::connect(cluster.file());
  // A few bytes of bitcode, but a gigabyte of object code.
  const auto table = client.define<int(long)>(
      c_text("static int a[1L << 28] = {1}; int f(long i) { return a[i]++; }"));
  const auto future = client.submit(table, 0);
  CHECK_THROWS_AS(future.get(), LimitError);
  CHECK_THROWS_WITH(future.get(), Contains("small") && Contains("limit of 200M of memory"));
  CHECK(client.submit(define_add(client), 1, 2).get() == 3);
}

}  // namespace
}  // namespace kernelcast::testing
