// The real program, with a real cluster.
#include <array>
#include <filesystem>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <pty.h>
#include <unistd.h>

#include "cli/npy_reader.hpp"
#include "desk.hpp"
#include "harness/waiting.hpp"
#include "samples.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using nlohmann::json;
namespace fs = std::filesystem;

struct DeskWithCluster : Desk {
  DeskWithCluster() {
    cluster_file = cluster.file();
    worker = &cluster.add_worker("a");
  }

  Cluster cluster;
  Process* worker;
  const std::string risky = write("risky.cpp", R"(
    #include <signal.h>
    #include <unistd.h>
    double risky(int x) {
      if (x == 1) throw 1;
      if (x == 2) raise(SIGSEGV);
      while (x == 3) pause();
      return x / 2.0;
    })");
};

TEST_CASE_METHOD(Desk, "with no cluster named run starts one and says so apart from the result") {
  const Finished finished = kernelcast({"run", add, "1", "2.5"});
  CHECK(finished.status.ok());
  CHECK(finished.out == "3.5\n");
  CHECK_THAT(finished.err, Contains("embedded cluster"));
}

TEST_CASE_METHOD(DeskWithCluster, "what tasks print goes to standard error and not among results") {
  const std::string loud = write("loud.cpp", R"(
    #include <cstdio>
    int loud(int x) { std::printf("<%d>", x); if (x < 0) throw 1; return x; })");
  const Finished one = kernelcast({"run", loud, "7"});
  CHECK(one.out == "7\n");
  CHECK(one.err == "<7>\n");
  CHECK_THAT(kernelcast({"run", loud, "-1"}).err, Catch::StartsWith("<-1>\nkernelcast"));
  const Finished many = kernelcast({"map", loud, write("xs.csv", "x\n1\n2\n3\n")});
  CHECK_THAT(many.out, !Contains("<"));
  CHECK_THAT(many.err, Contains("<1><2><3>\n"));
}

TEST_CASE_METHOD(DeskWithCluster, "arguments that look like flags or lists arrive as typed") {
  CHECK(output({"run", add, "-3", "-1e-3"}) == "-3.001\n");
  CHECK(output({"run", add, "-.5", "--priority", "-1", "1"}) == "0.5\n");
  CHECK(output({"run", add, "-inf", "-Infinity"}) == "-inf\n");
  CHECK(output({"run", sum, "[1,-2,4]", "--shapes", "x[n]"}) == "3\n");
  const std::string echo = write("echo.c", R"(
    #include <string.h>
    void echo(const char *s, char *copy) { strcpy(copy, s); })");
  for (const std::string word : {"[a,b]", "", "status", "--json", "++", "a.csv"}) {
    CHECK(output({"run", echo, "--shapes", "out copy[99]", "--", word}) == word + '\n');
  }
}

TEST_CASE_METHOD(DeskWithCluster, "run reads and writes arrays and structs in files") {
  const std::string source = write("k.c", R"(
    typedef struct { int id; double mass; } Body;
    double weigh(const Body *b, const float *k, double *w, long n) {
      for (long i = 0; i < n; i++) w[i] = b[i].mass * k[i];
      return b[0].id;
    })");
  const std::vector<std::string> words{"run",
                                       source,
                                       "--shapes",
                                       "b[n] k[n] out w[n]",
                                       write("b.csv", "Mass;ID\n1,5;7\n2;8\n"),
                                       write("k.npy", npy("'>i2'", "(2,)", {0, 2, 0, 4}))};
  const auto with = [&](std::vector<std::string> more) {
    more.insert(more.begin(), words.begin(), words.end());
    return output(more);
  };
  CHECK(with({}) == "[7, [3, 8]]\n");
  CHECK(with({"-o", path("r.npy")}).empty());
  const std::string file = read("r.npy");
  CHECK(describe(cli::read_npy(bytes_of(file), "").element) == "{result: float64, w: float64[2]}");
  CHECK(file.ends_with(raw(7.0, 3.0, 8.0)));

  const json report = json::parse(with({"--json"}));
  CHECK(report["result"] == json{7, {3, 8}});
  CHECK(report["kernel"].get<std::string>().size() == 64);
  CHECK(report["timing"]["worker"] == "a");
}

TEST_CASE_METHOD(DeskWithCluster, "a kernel on the cluster is called by a prefix of its ID") {
  const std::string id = output({"compile", add}).substr(0, 8);
  CHECK_THAT(output({"run", id, "1", "2"}), Contains("exit status 2") && Contains(id));
  CHECK(output({"run", add, "1", "2"}) == "3\n");
  CHECK(output({"run", id, "3", "4"}) == "7\n");
  const std::string table = write("t.csv", "x,y\n1,2\n");
  CHECK(output({"map", id, table}) == "x,y,result,error\n1,2,3,\n");

  const std::string twin = write("twin.c", "double add(double y, double x) { return y + x; }");
  CHECK(output({"run", twin, "1", "2"}) == "3\n");
  CHECK(output({"run", id, "3", "4"}) == "7\n");
  CHECK_THAT(output({"map", id, table}), Contains("exit status 2") && Contains("different names"));
}

TEST_CASE_METHOD(DeskWithCluster, "a task that fails exits 1 and leaves the output as it was") {
  const std::string out = write("r.json", "old");
  CHECK_THAT(output({"run", risky, "2", "-o", out}), Contains("status 1") && Contains("SIGSEGV"));
  CHECK_THAT(output({"run", risky, "3", "-o", out, "--timeout", "0.1"}), Contains("status 1"));
  CHECK(read("r.json") == "old");
}

TEST_CASE_METHOD(DeskWithCluster, "an output keeps its permissions and its link") {
  const auto mode = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(write("r.json", "old"), mode);
  fs::create_symlink("r.json", path("link.json"));
  CHECK(output({"run", add, "1", "2", "-o", path("link.json")}).empty());
  CHECK(read("r.json") == "3\n");
  CHECK(fs::status(path("r.json")).permissions() == mode);
}

TEST_CASE_METHOD(DeskWithCluster, "a row that fails stops no other and makes the status 1") {
  const std::string table = write("t.csv", "Trial\nname,X\na,0\nb,1\n\nc,2\nd,5\n");
  const Finished finished = kernelcast({"map", risky, table});
  CHECK(finished.status.code == 1);
  CHECK_THAT(finished.out, Catch::Matches("name,X,result,error\na,0,0,\nb,1,,.+\n"
                                          "c,2,,.*SIGSEGV.*\nd,5,2.5,\n"));
  CHECK_THAT(finished.err, Contains("2 of 4 rows failed") && Contains("row 6: "));

  const json report = json::parse(kernelcast({"map", risky, table, "--json"}).out);
  CHECK(report["failed"] == 2);
  CHECK(report["result"][1]["result"].is_null());
  CHECK(report["result"][3] == json{{"name", "d"}, {"X", 5}, {"result", 2.5}, {"error", nullptr}});
}

TEST_CASE_METHOD(DeskWithCluster, "map fills structs from columns and from values for all rows") {
  const std::string source = write("k.c", R"(
    typedef struct { double spot, rate; } Option;
    typedef struct { double value; int steps; } Price;
    Price price(Option o, const double *curve, int n) { return (Price){o.spot * o.rate + curve[1], n}; })");
  CHECK(output({"map", source, write("t.csv", "spot\n1\n2\n"), "rate=-2", "--shapes", "curve[n]",
                "curve=" + write("c.csv", "0\n10\n0\n")}) ==
        "spot,value,steps,error\n1,8,3,\n2,6,3,\n");
  CHECK(output({"map", add, write("none.csv", "x,y\n")}) == "x,y,result,error\n");
  CHECK(output({"map", add, write("ids.csv", "id;n\na;1\n"), "x=1", "y=2"}) ==
        "id;n;result;error\na;1;3;\n");
}

TEST_CASE_METHOD(DeskWithCluster,
                 "results that don't fit their file are printed rather than lost") {
  const std::string source = write("k.c", "void zeros(int n, int *z) {}");
  const std::string out = write("r.npy", "old");
  const Finished finished =
      kernelcast({"map", source, write("t.csv", "n\n1\n2\n"), "--shapes", "out z[n]", "-o", out});
  CHECK(finished.status.code == 2);
  CHECK_THAT(finished.err, Contains("rows of one shape"));
  CHECK(finished.out == "n,z,error\n1,\"[0]\",\n2,\"[0, 0]\",\n");
  CHECK(read("r.npy") == "old");
}

TEST_CASE_METHOD(DeskWithCluster, "map points out a row of totals and a column that it renamed") {
  const Finished finished =
      kernelcast({"map", add, write("t.csv", "result,x,y\na,1,2\nTotal,1,2\n")});
  CHECK(finished.out == "result,x,y,result_2,error\na,1,2,3,\nTotal,1,2,3,\n");
  CHECK_THAT(finished.err, Contains("row 3, column 1 (result): this row may be a total") &&
                               Contains("the new one is result_2"));
}

TEST_CASE_METHOD(DeskWithCluster, "a long table comes back in row order") {
  std::string table = "x\n";
  std::string expected = "x,result,error\n";
  for (int row = 0; row < 100000; ++row) {
    table += fmt::format("{}\n", row);
    expected += fmt::format("{0},{0}.5,\n", row);
  }
  CHECK(output({"map", add, write("t.csv", table), "y=0.5", "-o", path("r.csv")}).empty());
  CHECK(bool(read("r.csv") == expected));
}

TEST_CASE_METHOD(DeskWithCluster, "a closed pipe is no error but a full device is") {
  const auto status_with = [&](int out) {
    const Descriptor err = memory_file("err");
    Command sum_to = command({"run", add, "1", "2"});
    sum_to.descriptors = {{STDOUT_FILENO, out}, {STDERR_FILENO, err.get()}};
    return Process(sum_to).wait();
  };
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
  ::close(ends[0]);
  CHECK(status_with(Descriptor(ends[1]).get()).ok());
  CHECK(status_with(Descriptor(::open("/dev/full", O_WRONLY | O_CLOEXEC)).get()).code == 2);
}

TEST_CASE_METHOD(DeskWithCluster, "a long map shows its progress on a terminal and nowhere else") {
  const std::string source = write("k.c", R"(
    #include <unistd.h>
    void await(const char *gate) { while (access(gate, F_OK) != 0) usleep(1000); })");
  const std::string table = write("t.csv", "gate\n" + path("gate") + '\n');
  int screen_fd = -1;
  int terminal_fd = -1;
  REQUIRE(::openpty(&screen_fd, &terminal_fd, nullptr, nullptr, nullptr) == 0);
  const Descriptor screen(screen_fd);
  const Descriptor terminal(terminal_fd);
  ::fcntl(screen_fd, F_SETFL, O_NONBLOCK);
  const Descriptor log = memory_file("log");
  const auto start = [&](const Descriptor& err, const std::string& out) {
    Command map = command({"map", source, table, "-o", path(out)});
    map.descriptors = {{STDERR_FILENO, err.get()}};
    return Process(map);
  };
  Process logged = start(log, "logged.csv");
  Process watched = start(terminal, "watched.csv");

  std::string shown;
  CHECK(eventually([&] {
    for (char next = 0; ::read(screen_fd, &next, 1) == 1;) shown += next;
    return std::ranges::count(shown, '\r') > 3;
  }));
  write("gate", "");
  CHECK(watched.wait().ok());
  CHECK(logged.wait().ok());
  CHECK_THAT(shown, Contains("0/1 rows"));
  CHECK(::lseek(log.get(), 0, SEEK_END) == 0);
}

TEST_CASE_METHOD(DeskWithCluster, "status counts the work and stop ends the cluster") {
  CHECK(output({"run", add, "1", "2"}) == "3\n");
  json status;
  CHECK(eventually([&] {
    status = json::parse(output({"status", "--json"}));
    return status["workers"][0]["tasks_done"] == 1;
  }));
  CHECK(status["workers"][0]["compilations"] == 1);
  CHECK(status["kernels"][0]["uploads"] == 1);
  CHECK(status["tasks"] == json{{"waiting", 0}, {"running", 0}, {"done", 1}, {"failed", 0}});
  CHECK_THAT(output({"status"}), Contains("WORKER") && Contains("\nadd ") && Contains("1 done"));

  CHECK(output({"stop", "--json"}) == "{\"stopped\": true}\n");
  CHECK(eventually([&] { return cluster.scheduler().poll() && worker->poll(); }));
  CHECK_THAT(output({"status"}), Contains("exit status 3"));
}

}  // namespace
}  // namespace kernelcast::testing
