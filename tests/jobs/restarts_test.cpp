// What was acknowledged outlasts the scheduler, whenever and however it ends.
#include <csignal>
#include <future>
#include <random>
#include <set>
#include <sstream>

#include <catch2/catch.hpp>

#include "harness/waiting.hpp"
#include "jobs/plan.hpp"
#include "rig.hpp"

namespace kernelcast::testing {
namespace {

constexpr int rows = 400;

/// A row that ran again would have another time. The last three digits are its x.
constexpr const char* stamp_source = R"(
  #include <time.h>
  #include <unistd.h>
  long stamp(long x) {
    usleep(500);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (now.tv_sec * 1000000 + now.tv_nsec / 1000) * 1000 + x;
  })";

/// What commands have told of a job.
struct Told {
  std::string job;
  std::set<std::string> lines;
  std::int64_t rows_done = 0;
  bool cancelled = false;
};

std::set<std::string> finished_lines(const std::string& csv) {
  std::set<std::string> lines;
  std::istringstream stream(csv);
  std::string line;
  std::getline(stream, line);
  while (std::getline(stream, line)) {
    if (line.find("unfinished") == std::string::npos) lines.insert(line);
  }
  return lines;
}

/// A command that starts while there is no scheduler fails, and then has told nothing.
std::vector<Told> use_jobs(const JobDesk& desk, const std::stop_token& stop) {
  const std::string source = desk.write("stamp.c", stamp_source);
  const std::string table = desk.counting_table(rows);
  std::vector<Told> all;
  while (!stop.stop_requested() || all.empty()) {
    const Finished detached = desk.kernelcast({"map", source, table, "--detach"});
    if (!detached.status.ok()) continue;
    Told& told = all.emplace_back(detached.out.substr(0, detached.out.size() - 1));
    for (int looks = 0; looks < 20 && told.rows_done < rows / 2; ++looks) {
      told.lines.merge(finished_lines(desk.kernelcast({"jobs", "fetch", told.job}).out));
      const Finished listed = desk.kernelcast({"jobs", "list", told.job, "--json"});
      if (listed.status.ok()) told.rows_done = nlohmann::json::parse(listed.out)["jobs"][0]["done"];
    }
    if (all.size() % 3 != 0) continue;
    const std::string answer = desk.kernelcast({"jobs", "cancel", told.job}).out;
    told.cancelled = answer.find("is cancelled") != std::string::npos;
  }
  return all;
}

void check_under_kills(JobRig& rig, int kills) {
  rig.cluster.add_worker("a", 2);
  REQUIRE(rig.output({"run", rig.write("stamp.c", stamp_source), "0"}).ends_with("000\n"));
  std::packaged_task<std::vector<Told>(std::stop_token)> use(
      [&](const std::stop_token& stop) { return use_jobs(rig, stop); });
  auto used = use.get_future();
  std::jthread user(std::move(use));
  std::mt19937 random(std::random_device{}());
  for (int kill = 0; kill < kills; ++kill) {
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 600));
    rig.cluster.restart_scheduler();
  }
  user.request_stop();

  for (const Told& told : used.get()) {
    CAPTURE(told.job);
    CHECK(rig.kernelcast({"jobs", "wait", told.job}).status.code <= 1);
    const nlohmann::json summary = rig.summary(told.job);
    const auto lines = finished_lines(rig.kernelcast({"jobs", "fetch", told.job}).out);
    CHECK(summary["failed"] == 0);
    CHECK(summary["done"] == lines.size());
    CHECK(summary["done"] >= told.rows_done);
    CHECK(std::ranges::includes(lines, told.lines));
    CHECK(std::ranges::all_of(lines, [](const std::string& line) {
      return std::stol(line.substr(line.find(',') + 1)) % 1000 == std::stol(line);
    }));
    if (told.cancelled) CHECK(summary["state"] == "cancelled");
    if (summary["state"] != "cancelled") CHECK(lines.size() == rows);
  }
}

}  // namespace

TEST_CASE_METHOD(JobRig, "Whatever was told of jobs survives kills at random instants") {
  check_under_kills(*this, 12);
}

TEST_CASE_METHOD(JobRig, "Whatever was told of jobs survives hundreds of kills", "[slow]") {
  check_under_kills(*this, 300);
}

TEST_CASE_METHOD(JobRig, "A scheduler stops without waiting for a row, and the job then goes on") {
  cluster.add_worker("a", 2);
  const std::string job = detach_gated(3, 2);
  REQUIRE(eventually([&] { return rows_done(job) == 2; }));
  CHECK(end_scheduler(SIGTERM).ok());
  cluster.restart_scheduler();
  CHECK(summary(job)["state"] == "running");
  open_gate();
  cluster.add_worker("b", 1);
  CHECK(output({"jobs", "wait", job, "-o", path("out.csv")}).empty());
  CHECK(read("out.csv") == tripled(3));
}

TEST_CASE_METHOD(JobRig, "A job outlasts its worker, and the wait for it outlasts the scheduler") {
  Process& worker = cluster.add_worker("a", 2);
  const std::string job = detach_gated(3, 2);
  REQUIRE(eventually([&] { return rows_done(job) == 2; }));
  worker.signal(SIGKILL);
  const Descriptor messages = memory_file("messages");
  Command wait = command({"jobs", "wait", job, "-o", path("out.csv")});
  wait.descriptors.emplace_back(STDERR_FILENO, messages.get());
  Process waiting(wait);
  REQUIRE(eventually([&] {
    const Buffer said = read_file("/proc/self/fd/" + std::to_string(messages.get()));
    return text_of(said.span()).find("is held up") != std::string::npos;
  }));
  cluster.restart_scheduler();
  open_gate();
  cluster.add_worker("b", 1);
  CHECK(waiting.wait().ok());
  CHECK(read("out.csv") == tripled(3));
}

TEST_CASE_METHOD(JobRig, "A job's row takes down three workers however slowly they come") {
  const std::string source = write("strike.c", R"(
    #include <signal.h>
    #include <unistd.h>
    long strike(long x) {
      if (x == 137 && kill(getppid(), SIGKILL) == 0) pause();
      return x;
    })");
  const std::string job = detach({source, counting_table(1000)});
  for (const char* name : {"a", "b", "c"}) {
    const auto status = cluster.add_worker(name).wait_for(std::chrono::seconds(50));
    REQUIRE((status && status->signal == SIGKILL));
    std::this_thread::sleep_for(jobs::Plan::patience + std::chrono::milliseconds(500));
  }
  Process& last = cluster.add_worker("d");
  REQUIRE(eventually([&] { return last.poll() || summary(job)["state"] == "done"; }));
  REQUIRE(!last.poll());
  CHECK(summary(job)["failed"] == 1);
  CHECK_THAT(kernelcast({"jobs", "fetch", job}).out, Catch::Contains("taking down 3 workers"));
}

}  // namespace kernelcast::testing
