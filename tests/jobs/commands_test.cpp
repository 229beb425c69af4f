// `map --detach` and `jobs`, on a cluster where nothing goes wrong but the rows.
#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "harness/waiting.hpp"
#include "job_format/requests.hpp"
#include "rig.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;
using Words = std::vector<std::string>;

/// Compares every form of output, and the exit status, with those of the same map attached.
void check_as_attached(const JobRig& rig, const Words& words, int status) {
  const std::string job = rig.detach(words);
  CHECK(rig.kernelcast({"jobs", "wait", job}).status.code == status);
  for (const std::string name : {"", "out.csv", "out.json", "out.npy"}) {
    CAPTURE(name);
    const auto outcome = [&](Words command) {
      if (!name.empty()) command.insert(command.end(), {"-o", rig.write(name, "")});
      // On a slow host, the attached map would warn that its tasks are waiting.
      Command quiet = rig.command(command);
      quiet.environment.emplace_back("KERNELCAST_LOG=error");
      const Finished finished = run(quiet);
      return std::tuple(finished.status.code, finished.out, finished.err,
                        name.empty() ? "" : rig.read(name));
    };
    Words attached = words;
    attached.insert(attached.begin(), "map");
    const auto [code, out, err, file] = outcome(attached);
    const auto [fetch_code, fetch_out, fetch_err, fetch_file] = outcome({"jobs", "fetch", job});
    CHECK(fetch_code == code);
    CHECK(fetch_err == err);
    CHECK(bool(fetch_out == out));
    CHECK(bool(fetch_file == file));
    if (name == "out.csv") CHECK((code == status && !file.empty()));
  }
}

}  // namespace

TEST_CASE_METHOD(JobRig, "A fetched job is byte for byte what the attached map gives") {
  cluster.add_worker("a", 2);
  SECTION("with structs, a spreadsheet's habits and failed rows") {
    const std::string source = write("price.c", R"(
      void abort(void);
      int puts(const char *);
      typedef struct { double spot; int days; } Option;
      typedef struct { double value; float delta; } Greeks;
      Greeks price(Option o, double rate) {
        if (o.days < 0) abort();
        if (o.days == 7) puts("a week");
        return (Greeks){o.spot * rate, o.days};
      })");
    const std::string table =
        write("book.csv",
              "\xEF\xBB\xBFMy book\r\nvalue;Spot;days\r\n\"'); DROP TABLE jobs\";1,5;-1\r\n\r\n"
              "\xC3\xA9;2,25;7\r\n\"a\nb\";3;-2\r\nd;4;9\r\n");
    check_as_attached(*this, {source, table, "rate=0.5"}, 1);
  }
  SECTION("with arrays whose extents are wrong in some rows") {
    const std::string source = write("plus.c", R"(
      void plus(const double *a, const double *b, long n, double *c) {
        for (long i = 0; i < n; ++i) c[i] = a[i] + b[i];
      })");
    const std::string table =
        write("pairs.csv", "a;b\n[1];[1,2]\n[1,2];[3,4]\n[1,2,3];[4]\n[5,6];[7,8]\n");
    check_as_attached(*this, {source, table, "--shapes", "a[n] b[n] out c[n]"}, 1);
  }
  SECTION("with no rows") { check_as_attached(*this, {add, write("none.csv", "x,y\n")}, 0); }
  SECTION("with no column that the kernel reads") {
    check_as_attached(*this, {add, write("notes.csv", "note\na\nb\n"), "x=1", "y=2", "--memoize"},
                      0);
  }
}

TEST_CASE_METHOD(JobRig, "A table, a shared argument and results of many parts arrive whole") {
  cluster.add_worker("a", 2);
  const std::string source = write("spread.c", R"(
    void spread(long x, const double *curve, long n, double *y) {
      for (int i = 0; i < 8; ++i) y[i] = curve[(x + i) % n];
    })");
  std::string curve;
  for (int index = 0; index < 150'000; ++index) curve += std::to_string(index) + '\n';
  std::string table = "x,note\n";
  for (int row = 0; row < 140'000; ++row) table += fmt::format("{},{:n<30}\n", row, "");
  REQUIRE(table.size() > jobs::delivery_bytes);
  const Words words{source, write("long.csv", table), "curve=" + write("curve.csv", curve),
                    "--shapes", "curve[n] out y[8]"};
  const std::string job = detach(words);
  Words attached{"map", "-o", path("attached.json")};
  attached.insert(attached.end(), words.begin(), words.end());
  REQUIRE(output(attached).empty());
  REQUIRE(output({"jobs", "wait", job, "-o", path("fetched.json")}).empty());
  CHECK(bool(read("fetched.json") == read("attached.json")));

  REQUIRE(file_size(jobs_file()) > 10 << 20);
  CHECK(output({"jobs", "delete", job}).empty());
  CHECK(output({"jobs"}) == "No jobs\n");
  CHECK(eventually([&] { return file_size(jobs_file()) < 64 << 10; }));
}

TEST_CASE_METHOD(JobRig, "A slow row holds back no other, and a fetch midway marks it") {
  cluster.add_worker("a", 2);
  const std::string job = detach_gated(1000, 500);
  REQUIRE(eventually([&] { return rows_done(job) == 999; }));
  CHECK(summary(job)["state"] == "running");
  const Finished midway = kernelcast({"jobs", "fetch", job});
  CHECK(midway.status.ok());
  CHECK_THAT(midway.out,
             Contains("\n499,1497,\n500,,unfinished: the job is still running\n501,1503,\n"));
  CHECK_THAT(midway.err, Contains("is running: 999 of 1000 rows ended"));
  const auto json = nlohmann::json::parse(output({"jobs", "fetch", job, "--json"}));
  CHECK((json["done"] == 999 && json["failed"] == 0 && json["result"][500]["result"].is_null()));

  open_gate();
  CHECK(output({"jobs", "wait", job}) ==
        fmt::format("job {} is done: 1000 of 1000 rows ended, 0 failed\n", job));
  CHECK(output({"jobs", "fetch", job}) == tripled(1000));
  CHECK_THAT(output({"jobs", "cancel", job}), Contains("is done"));
}

TEST_CASE_METHOD(JobRig, "A cancelled job frees its slots, keeps its rows, and stays cancelled") {
  cluster.add_worker("a", 2);
  const std::string job = detach_gated(3, 2);
  REQUIRE(eventually([&] { return rows_done(job) == 2; }));
  CHECK_THAT(output({"jobs", "cancel", job}), Contains("is cancelled: 2 of 3 rows"));
  CHECK(output({"run", add, "1", "2", "--threads", "2"}) == "3\n");
  open_gate();
  cluster.restart_scheduler();
  CHECK(kernelcast({"jobs", "wait", job}).status.code == 1);
  const Finished fetched = kernelcast({"jobs", "fetch", job});
  CHECK(fetched.status.code == 1);
  CHECK(fetched.out == tripled(2) + "2,,unfinished: the job was cancelled\n");
}

TEST_CASE_METHOD(JobRig, "A job's timeout holds for each row") {
  cluster.add_worker("a", 1);
  const std::string source =
      write("spin.c", "int spin(int x) { for (volatile int i = 1; i;) {} return x; }");
  const std::string job = detach({source, counting_table(2), "--timeout", "0.05"});
  CHECK(kernelcast({"jobs", "wait", job}).status.code == 1);
  CHECK(summary(job)["failed"] == 2);
  CHECK_THAT(kernelcast({"jobs", "fetch", job}).out, Contains("0.05"));
}

TEST_CASE_METHOD(JobRig, "A job whose kernel no worker can link fails as a whole, saying why") {
  cluster.add_worker("a", 1);
  const std::string source = write("f.c", "int absent(int); int f(int x) { return absent(x); }");
  const std::string job = detach({source, counting_table(2), "-l", "absent"});
  for (const char* action : {"wait", "fetch"}) {
    const Finished finished = kernelcast({"jobs", action, job});
    CHECK(finished.status.code == 1);
    CHECK_THAT(finished.err, Contains("absent"));
  }
  CHECK_THAT(output({"jobs"}), Contains(job + " failed: "));
}

TEST_CASE_METHOD(JobRig, "Jobs past the number that run at once are queued, and then run") {
  const std::string kernel = path("add.kernel");
  REQUIRE(kernelcast({"compile", add, "-o", kernel}).status.ok());
  const std::string table = counting_table(2);
  Words ids;
  while (ids.size() <= jobs::max_running_jobs) ids.push_back(detach({kernel, table, "y=1"}));
  CHECK(eventually([&] { return summary(ids.back())["state"] == "queued"; }));
  CHECK(summary(ids.front())["state"] == "running");
  cluster.add_worker("a", 1);
  for (const std::string& job : ids) CHECK(kernelcast({"jobs", "wait", job}).status.ok());
}

TEST_CASE_METHOD(JobRig, "The list of jobs is safe for a terminal, and their file is private") {
  CHECK(output({"jobs", "--json"}) == "{\"jobs\": []}\n");
  const std::string table = write("it's\x1B[2J.csv", "x,y\n1,2\n");
  const auto printed = nlohmann::json::parse(output({"map", add, table, "--detach", "--json"}));
  CHECK(summary(printed["job"])["table"] == table);
  CHECK_THAT(output({"jobs"}), Contains(printed["job"]) && Contains("it's") && !Contains("\x1B"));
  using std::filesystem::perms;
  for (const char* ending : {"", "-journal"}) {
    CHECK(std::filesystem::status(jobs_file().string() + ending).permissions() ==
          (perms::owner_read | perms::owner_write));
  }
}

TEST_CASE_METHOD(JobRig, "Wrong use of jobs is refused, and makes none") {
  const std::string table = write("t.csv", "x,y\n1,2\n");
  const auto check = [&](const Words& words, int status, const std::string& message) {
    const Finished finished = kernelcast(words);
    CHECK(finished.status.code == status);
    CHECK_THAT(finished.err, Contains(message));
    CHECK(finished.out.empty());
  };
  for (const char* action : {"wait", "fetch", "cancel", "delete"}) {
    check({"jobs", action}, 2, "needs a JOB");
    check({"jobs", action, "' OR 1=1 --"}, 2, "there is no job");
  }
  check({"jobs", "-o", path("out.csv")}, 2, "-o is for");
  check({"map", add, table, "--detach", "-o", path("out.csv")}, 2, "--detach writes no file");
  check({"map", add, table, "--detach", "--threads", "99999"}, 2, "threads");
  check({"map", add, write("bad.csv", "x,y\n1,two\n"), "--detach"}, 2, "row 2");
  CHECK(output({"jobs"}) == "No jobs\n");
  cluster_file.clear();
  check({"map", add, table, "--detach"}, 3, "no cluster is named");
  check({"jobs"}, 3, "no cluster is named");
}

}  // namespace kernelcast::testing
