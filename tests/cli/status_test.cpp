// A cluster's status as tables and as JSON.
#include <algorithm>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "cli/status_report.hpp"
#include "cli/text.hpp"

namespace kernelcast::testing {
namespace {

using Catch::Contains;

cli::Snapshot snapshot() {
  cli::Snapshot made;
  auto& report = made.activity;
  report.now_s = 100;
  report.overview.totals = {.slots = 4,
                            .busy_slots = 3,
                            .waiting = 1,
                            .running = 3,
                            .done = 7000,
                            .rows_done = 9'000'000};
  report.overview.workers = {{.number = 1,
                              .name = "node1",
                              .cpu = "x86_64",
                              .slots = 4,
                              .busy_slots = 3,
                              .joined_s = 50,
                              .busy_s = 100,
                              .done = 7000,
                              .compilations = 1}};
  report.overview.kernels = {{.id = "0123456789abcdef",
                              .name = "norm",
                              .done = 7000,
                              .compilations = 1,
                              .run_s = 14,
                              .run_times = {3000, 4000}}};
  report.samples.records = {
      {.time_s = 10}, {.time_s = 20, .done = 1000}, {.time_s = 96, .done = 6000}};
  report.failures = {{.time_s = 88,
                      .cause = wire::activity::Cause::crash,
                      .kernel = "norm",
                      .worker = "node1",
                      .message = "SIGSEGV\nat norm.c:3"}};
  return made;
}

TEST_CASE("the status is a summary and tables of workers and kernels and failures") {
  CHECK(cli::status_text(snapshot()) == R"(Tasks: 1 waiting, 3 running, 7000 done, 0 failed
Slots: 3 of 4 busy, on 1 worker; 1.20k tasks/s, 1.80M rows/s

WORKER  BUSY/SLOTS  LOAD  DONE  FAILED  COMPILED  CACHED  CPU
node1          3/4   50%  7000       0         1       0  x86_64

KERNEL  ID        WAITING  RUNNING  DONE  FAILED  MEAN RUN  COMPILED  CACHED
norm    01234567        0        0  7000       0   2.00 ms         1       0

FAILED    TIMES  KERNEL  WORKER  CAUSE
12 s ago  1      norm    node1   crash: SIGSEGV
)");
  CHECK_THAT(cli::status_text({}), Contains("No workers") && Contains("No kernels"));
}

TEST_CASE("a worker's load is since the last look unless the scheduler has restarted") {
  const cli::Snapshot earlier = snapshot();
  cli::Snapshot later = snapshot();
  auto& worker = later.activity.overview.workers[0];
  later.activity.now_s += 50;
  worker.busy_s += 200;
  CHECK(cli::load_of(worker, later.activity, &earlier) == 1);
  ++later.activity.epoch;
  CHECK(cli::load_of(worker, later.activity, &earlier) == 0.75);
}

TEST_CASE("long tables share the lines that there are and say what they leave out") {
  cli::Snapshot many = snapshot();
  auto& overview = many.activity.overview;
  overview.workers.resize(100, overview.workers[0]);
  overview.kernels.resize(3, overview.kernels[0]);
  const std::string text = cli::status_text(many, nullptr, 24);
  CHECK(std::ranges::count(text, '\n') == 24);
  CHECK_THAT(text, Contains("... and 89 more\n\nKERNEL") && Contains("SIGSEGV"));
  CHECK_THAT(cli::status_text(many), !Contains("more"));
}

TEST_CASE("names in a status can't steer the terminal") {
  const std::string name = "evil\x1B[2J\x07\n";
  cli::Snapshot odd = snapshot();
  odd.status.workers = {{.name = name, .values = {1}}};
  auto& worker = odd.activity.overview.workers[0];
  auto& failure = odd.activity.failures[0];
  worker.name = worker.cpu = odd.activity.overview.kernels[0].name = name;
  failure.kernel = failure.worker = failure.message = name;
  const std::string text = cli::status_text(odd);
  CHECK(text.find_first_of("\x1B\x07") == std::string::npos);
  CHECK_THAT(text, Contains("evil\\x1b[2J\\x07\\x0a"));
  const auto json = nlohmann::json::parse(cli::status_json(odd));
  CHECK(json["workers"][0]["name"] == name);
  CHECK(json["activity"]["failures"][0]["message"] == name);
}

TEST_CASE("text is cut between characters and wide ones count twice") {
  CHECK(cli::clipped("abcdef", 6) == "abcdef");
  CHECK(cli::clipped("abcdefg", 6) == "abc...");
  CHECK(cli::clipped("日本語です", 8) == "日本...");
  CHECK(cli::clipped("abc", 2) == "..");
}

}  // namespace
}  // namespace kernelcast::testing
