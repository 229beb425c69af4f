// `publish`, `explain`, `--bind` and the further ways in, through the real program.
#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "desk.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE_METHOD(Desk, "a published kernel is run and bound by its name") {
  CHECK(kernelcast({"publish", add}).status.code == 3);
  Cluster cluster;
  cluster.add_worker("a");
  cluster_file = cluster.file();
  CHECK(output({"publish", add}) == output({"compile", add}));
  CHECK(output({"run", "add", "1", "2"}) == "3\n");

  const auto twice =
      write("twice.c", "double twice(double f(double, double), double x) { return f(x, x); }");
  CHECK(kernelcast({"publish", twice, "--name", "again"}).status.ok());
  CHECK_THAT(output({"run", "again", "4"}), Contains("exit status 2") && Contains("bind f"));
  CHECK(output({"run", "again", "--bind", "f=add", "4"}) == "8\n");
  CHECK(output({"run", twice, "--bind", "f=" + add, "--bind", "x=-1.5"}) == "-3\n");
  CHECK_THAT(output({"run", "ad", "1"}),
             Contains("exit status 2") && Contains("Published: add, again"));
  CHECK_THAT(output({"publish", add, "--name", "a.c"}),
             Contains("exit status 2") && Contains("'a.c'"));
  CHECK_THAT(output({"run", "add", "--fast-math", "1", "2"}),
             Contains("--fast-math is for a source"));
}

TEST_CASE_METHOD(Desk, "several files and a setup function and a library make one kernel") {
  const auto table = write("table.cpp", R"(
      #include <vector>
      extern "C" void* prepare(int n) { return new std::vector<double>(n, 3.0); }
      extern "C" double last(void* table) { return static_cast<std::vector<double>*>(table)->back(); })");
  const auto main = write("main.c", R"(
      double last(void*);
      double gsl_hypot(double, double);
      double length(void* table, double x) { return gsl_hypot(last(table), x); })");
  CHECK(output({"run", main, "--source", table, "--entry", "length", "--setup", "prepare", "--bind",
                "n=9", "-l", "gsl", "4"}) == "5\n");
}

TEST_CASE_METHOD(Desk, "explain names the header or option or CPU that differed and the workers") {
  write("rate.h", "#define RATE 2");
  const auto source = write("grow.c", "#include \"rate.h\"\nint grow(int x) { return RATE * x; }");
  const std::string first = output({"compile", source}).substr(0, 64);
  write("rate.h", "#define RATE 3");
  CHECK(output({"run", source, "5"}) == "15\n");
  CHECK_THAT(output({"explain", source}),
             Contains("rate.h") && Contains("Its ID before was " + first) &&
                 Contains("has native code") && Contains("No cluster"));
  CHECK_THAT(output({"explain", source, "--fast-math"}),
             Contains("fast_math") && Contains("no native code"));

#ifdef __x86_64__
  Cluster cluster;
  cluster.add_worker("plain", 1, {"--cpu", "x86-64", "--cache-dir", path("cache")});
  cluster_file = cluster.file();
  CHECK_THAT(output({"explain", source}), Contains("The cluster doesn't have it"));
  CHECK(output({"run", source, "1"}) == "3\n");
  const auto report = nlohmann::json::parse(output({"explain", source, "--json"}));
  CHECK(report["cache"].size() == 2);
  const auto worker = report["cluster"]["workers"].at(0);
  CHECK(worker["name"] == "plain");
  CHECK(worker["state"] == "loaded");
  CHECK_THAT(worker["reason"].get<std::string>(), Contains("CPU") && Contains("x86-64"));
#endif
}

TEST_CASE_METHOD(Desk, "an embedded cluster warns once of a cache that others can write to") {
  std::filesystem::create_directory(path("cache"));
  std::filesystem::permissions(path("cache"), std::filesystem::perms::all);
  const Finished finished = kernelcast({"run", add, "1", "2"});
  CHECK(finished.out == "3\n");
  REQUIRE_THAT(finished.err, Contains("warning"));
  CHECK(finished.err.find("warning") == finished.err.rfind("warning"));
}
