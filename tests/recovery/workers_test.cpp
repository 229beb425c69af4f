// Workers that die, freeze, are cut off or are told to leave.
#include "harness/meter.hpp"
#include "harness/processes.hpp"
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;

TEST_CASE("a killed worker's running and queued tasks run elsewhere") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  Process& first = rig.join("first", 2);
  const Pass pass = define_pass(rig.client);
  const Gate gate;
  const auto rows = rig.client.map(pass, ramp(0, 50), gate.path());
  std::vector<Future<long>> tasks;
  for (long x = 0; x < 50; ++x) tasks.push_back(rig.client.submit(pass, x, gate.path()));
  REQUIRE(gate.runs().reaches(2));

  first.signal(SIGKILL);
  rig.await_loss_of("first");
  rig.join("second");
  gate.open();
  CHECK(is_ramp(result_of(rows), 1, 50));
  CHECK(is_ramp(rig.client.gather(tasks), 1, 50));
  CHECK(gate.runs().count() == 102);
}

TEST_CASE("losing workers doesn't use up a task's retries") {
  Rig rig;
  // Its first two runs last until their workers are killed, and its third crashes.
  const auto fickle = rig.client.define<long(std::string_view)>(marking(R"(
      long fickle(const char* tally) {
        const int file = open(tally, O_RDONLY | O_CREAT, 0600);
        const long earlier_runs = lseek(file, 0, SEEK_END);
        mark(tally, 0);
        if (earlier_runs < 2) pause();
        if (earlier_runs == 2) abort();
        return earlier_runs;
      })"));
  const Tally runs;
  const auto future = rig.client.submit(fickle.options({.retries = 1}), runs.path());
  for (const long run : {1, 2}) {
    Process& worker = rig.join("doomed-" + std::to_string(run));
    REQUIRE(runs.reaches(run));
    worker.signal(SIGKILL);
  }
  rig.join("last");
  CHECK(result_of(future) == 3);
}

TEST_CASE("a silent worker's task runs elsewhere and its late result isn't delivered") {
  Rig rig(Transport::tcp, short_heartbeats());
  Meter link(rig.cluster.file(), rig.cluster.folder() / "link.json");
  Process& silent = rig.join("silent", 1, {"--cluster", link.file()});
  const std::string entered = rig.cluster.folder() / "entered";
  const std::string open = rig.cluster.folder() / "open";
  const auto runner = rig.client.submit(define_gate(rig.client), entered, open);
  const Tally dependants;
  const auto witness = rig.client.define<int(int, std::string_view)>(
      marking("int witness(int x, const char* tally) { mark(tally, 0); return x; }"));
  const auto seen = rig.client.submit(witness, runner, dependants.path());
  REQUIRE(eventually([&] { return std::filesystem::exists(entered); }));

  const bool frozen = GENERATE(true, false);
  frozen ? freeze(silent) : link.stall_after(0);
  rig.await_loss_of("silent");
  Process& other = rig.join("other");
  write_file(open, "");
  const pid_t delivered = result_of(runner);
  CHECK(std::ranges::count(descendants_of(other.pid()), delivered) == 1);
  CHECK(result_of(seen) == delivered);

  frozen ? silent.signal(SIGCONT) : link.resume();
  rig.await_worker("silent");
  other.signal(SIGTERM);
  rig.await_loss_of("other");
  const auto later = rig.client.submit(define_add(rig.client), 1, 2);
  CHECK(result_of(later) == 3);
  CHECK(later.timing().worker == "silent");
  CHECK(runner.get() == delivered);
  CHECK(rig.client.status().tasks.done == 3);
}

TEST_CASE("a large value that went with its worker is made again from a long lineage") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  Process& first = rig.join("first");
  const Step step = define_step(rig.client);
  const Gate gate;
  gate.open();
  constexpr long depth = 200;
  auto value = rig.client.submit(step, rig.client.put(ramp(0, large)), gate.path());
  for (long more = 1; more < depth; ++more) value = rig.client.submit(step, value, gate.path());
  REQUIRE(value.wait_for(60s));

  first.signal(SIGKILL);
  rig.await_loss_of("first");
  rig.join("second");
  if (GENERATE(true, false)) {
    CHECK(result_of(rig.client.submit(define_sum(rig.client), value)) == ramp_sum(depth, large));
  }
  CHECK(is_ramp(value.view(), depth, large));
  CHECK(gate.runs().count() == 2 * depth);
}

TEST_CASE("a value on a frozen worker is made again for whoever is fetching it") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp), short_heartbeats());
  Process& holder = rig.join("holder");
  const Tally runs;
  const Make make = define_make(rig.client);
  const auto sum = define_sum(rig.client);
  const auto for_client = rig.client.submit(make, 1, large, runs.path());
  const auto for_task = rig.client.submit(make, 2, large, runs.path());
  REQUIRE((for_client.wait_for(60s) && for_task.wait_for(60s)));
  rig.join("other");

  freeze(holder);
  const auto total = rig.client.submit(sum, for_task);
  CHECK(is_ramp(for_client.view(), 1, large));
  CHECK(result_of(total) == ramp_sum(2, large));
  CHECK(runs.count() >= 4);
}

TEST_CASE("a busy worker isn't taken for dead") {
  Rig rig(Transport::tcp, {"--heartbeat-timeout", "3"});
  constexpr int slots = 4;
  // It would end at the first loss of its connection.
  Process& worker = rig.join("busy", slots, {"--reconnect-timeout", "0"});
  const auto spin = rig.client.define<long(long, std::string_view)>(marking(R"(
      #include <time.h>
      long spin(long seconds, const char* tally) {
        mark(tally, 0);
        for (const time_t start = time(0); time(0) - start < seconds;) {}
        return seconds;
      })"));
  const Tally runs;
  CHECK(result_of(rig.client.map(spin, Numbers(slots, 6), runs.path())) == Numbers(slots, 6));
  CHECK(runs.count() == slots);
  CHECK_FALSE(worker.poll());
}

TEST_CASE("on SIGTERM a worker hands back its tasks and its only copies") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  Process& leaving = rig.join("leaving");
  const Tally makings;
  const Make make = define_make(rig.client);
  std::vector<Future<Numbers>> values;
  for (long first = 0; first < 8; ++first) {
    values.push_back(rig.client.submit(make, first, large, makings.path()));
    REQUIRE(values.back().wait_for(60s));
  }
  const Gate gate;
  const auto stepped = rig.client.submit(define_step(rig.client), values.back(), gate.path());
  REQUIRE(gate.runs().reaches(1));

  leaving.signal(SIGTERM);
  CHECK(ending_of(leaving).ok());
  CHECK_FALSE(rig.has_worker("leaving"));
  for (long first = 0; first < 7; ++first) CHECK(is_ramp(values[first].view(), first, large));
  gate.open();
  rig.join("next");
  CHECK(is_ramp(result_of(stepped), 8, large));
  CHECK(makings.count() == 8);
  CHECK(gate.runs().count() == 2);
}

TEST_CASE("a task that is handed back again and again isn't blamed") {
  Rig rig;
  const Gate gate;
  const auto future = rig.client.submit(define_pass(rig.client), 1, gate.path());
  for (long run = 1; run <= 4; ++run) {
    Process& worker = rig.join("leaving-" + std::to_string(run));
    REQUIRE(gate.runs().reaches(run));
    worker.signal(SIGTERM);
    CHECK(ending_of(worker).ok());
  }
  gate.open();
  rig.join("staying");
  CHECK(result_of(future) == 2);
}

TEST_CASE("a second signal ends a worker that can't hand back its values") {
  Rig rig(Transport::tcp, {"--heartbeat-timeout", "600"});
  Process& worker = rig.join("stuck");
  const Tally runs;
  const auto value = rig.client.submit(define_make(rig.client), 0, large, runs.path());
  REQUIRE(value.wait_for(60s));

  freeze(rig.cluster.scheduler());
  worker.signal(SIGTERM);
  worker.signal(SIGINT);
  CHECK(ending_of(worker).ok());
  rig.cluster.scheduler().signal(SIGCONT);
  rig.join("next");
  CHECK(is_ramp(value.view(), 0, large));
  CHECK(runs.count() == 2);
}

TEST_CASE("a worker that can't hand back its values gives up by itself", "[slow]") {
  Rig rig(Transport::tcp, {"--heartbeat-timeout", "600"});
  Process& worker = rig.join("stuck");
  freeze(rig.cluster.scheduler());
  worker.signal(SIGTERM);
  CHECK(ending_of(worker).ok());
}
