// The real program, where it needs no cluster: help, `compile`, and wrong use.
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "desk.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

TEST_CASE_METHOD(Desk, "help has examples and the version is printed") {
  CHECK(output({"--version"}) == fmt::format("kernelcast {}\n", version()));
  CHECK_THAT(output({"--help"}), Contains("Examples:") && Contains("Exit status"));
  CHECK_THAT(output({"map", "--help"}), Contains("NAME=ARG") && Contains("kernelcast map model.c"));
}

TEST_CASE_METHOD(Desk, "compile prints the ID alone and a saved kernel has the same") {
  const Finished compiled = kernelcast({"compile", add, "-o", path("add.kernel")});
  CHECK(compiled.err.empty());
  CHECK_THAT(compiled.out, Catch::Matches("[0-9a-f]{64}\n"));
  CHECK(output({"compile", path("add.kernel")}) == compiled.out);
  const auto json = nlohmann::json::parse(output({"--json", "compile", add}));
  CHECK(json["kernel"] == compiled.out.substr(0, 64));
  CHECK(json["name"] == "add");
}

TEST_CASE_METHOD(Desk, "macros and header folders and the entry reach the compiler") {
  write("include/c.h", "#define C 3\n");
  const std::string source =
      write("k.c", "#include \"c.h\"\nint f(void) { return A + B + C; } int g(void) { return 0; }");
  const auto id = [&](const char* b) {
    return output({"compile", "-D", "A=1", "-I", path("include"), source, b, "--entry=f"});
  };
  CHECK(id("-DB=2").size() == 65);
  CHECK(id("-DB=2") != id("-DB=3"));
}

TEST_CASE_METHOD(Desk, "a syntax error exits 1 with the compiler's diagnostic") {
  const Finished finished = kernelcast({"run", write("bad.c", "\nint f(void) { return }")});
  CHECK(finished.status.code == 1);
  CHECK_THAT(finished.err, Contains("bad.c:2") && !Contains("embedded"));
}

TEST_CASE_METHOD(Desk, "wrong use exits 2 with its cause before any cluster is started") {
  const std::string table = write("t.csv", "x,y\n1,2\n");
  const std::string grid = write("grid.npy", npy("'<i8'", "(3, 4)", std::string(96, '\0')));
  const std::string waves = write("waves.npy", npy("'<c8'", "(0,)", ""));
  const std::string dot = write("dot.c", "void dot(const float *a, const float *b, int n) {}");
  const std::vector<std::pair<Words, std::string>> cases{
      {{}, "a command is needed"},
      {{"rnu"}, "no command rnu"},
      {{"run"}, "KERNEL is required"},
      {{"status", "now"}, "now"},
      {{"run", add, "1", "2", "--fast"}, "--fast"},
      {{"run", add, "1", "2", "-o"}, "-o needs a value"},
      {{"run", add, "1", "2", "--timeout", "0"}, "--timeout"},
      {{"run", add, "1", "2", "--retries", "-1"}, "--retries"},
      {{"run", add, "1", "2", "--priority", "high"}, "\"high\" is not a whole number"},
      {{"run", "nothing.c"}, "no file nothing.c"},
      {{"run", "0123456789"}, "kernel 0123456789 is unknown"},
      {{"run", table}, "t.csv"},
      {{"run", write("junk.kernel", "junk")}, "junk.kernel"},
      {{"run", path("junk.kernel"), "-DX"}, "-D is for a source file"},
      {{"run", add, "1"}, "y is missing\n  its signature is (x: float64, y: float64) -> float64"},
      {{"run", add, "1", "2", "3"}, "takes 2 arguments but got 3"},
      {{"run", add, "1", "two"}, "add: argument y: \"two\" is not a number"},
      {{"run", sum, "--shapes", "x[n]", grid},
       "sum: argument x is int64[3,4], but the kernel takes float64[n]"},
      {{"run", sum, "--shapes", "x[n]", waves}, "x is complex64[0]"},
      {{"run", sum, "--shapes", "x[n]", "absent.npy"}, "can't read absent.npy"},
      {{"run", dot, "--shapes", "a[n] b[n]", "[1]", "[1,2]"}, "dot: "},
      {{"map", dot, "--shapes", "a[n] b[n]", table, "a=[1]", "b=[1,2]"}, "dot: "},
      {{"run", dot, "--shapes", "a[n] b[n]", "[1]", "[1]", "-o", path("r.npy")}, "returns nothing"},
      {{"run", add, "1", "2", "-o", path("r.txt")}, ".npy, .csv or .json"},
      {{"run", add, "1", "2", "-o", path("absent/r.csv")}, "can't write"},
      {{"compile", add, "-o", add}, "must end in .kernel"},
      {{"map", add, table, "-o", path("./t.csv")}, "would replace the table"},
      {{"map", add, path("absent.csv")}, "absent.csv"},
      {{"map", add, table, "z=1"}, "no parameter \"z\""},
      {{"map", add, table, "y=1"}, "y is both this column and given"},
      {{"map", add, table, "y=1", "Y=1"}, "given twice"},
      {{"map", add, table, "5"}, "is not NAME=ARG"},
      {{"map", add, write("bad.csv", "x,y\n1,b\n")}, "row 2, column 2 (y)"},
  };
  for (const auto& [words, message] : cases) {
    const Finished finished = kernelcast(words);
    INFO(message);
    CHECK(finished.status.code == 2);
    CHECK(finished.out.empty());
    CHECK_THAT(finished.err, Contains(message) && !Contains("embedded"));
  }
  CHECK(read("t.csv") == "x,y\n1,2\n");
}

TEST_CASE_METHOD(Desk, "commands exit 3 when there is no cluster to reach") {
  CHECK_THAT(output({"status"}), Contains("exit status 3") && Contains("--cluster"));
  CHECK_THAT(output({"stop"}), Contains("exit status 3"));
  CHECK_THAT(output({"run", add, "1", "2", "--cluster", path("absent.json")}),
             Contains("exit status 3") && Contains("absent.json"));
}

}  // namespace
}  // namespace kernelcast::testing
