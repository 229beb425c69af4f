// Workers that leave once their running tasks have ended: on SIGUSR1, or when they are idle.
#include "harness/processes.hpp"
#include "rig.hpp"
#include "support/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;

namespace {

/// Returns once the scheduler knows of it.
void retire(const Rig& rig, const Process& worker) {
  worker.signal(SIGUSR1);
  const Command status{find_program("kernelcast"), {"status", "--cluster", rig.cluster.file()}};
  REQUIRE(eventually([&] { return run(status).out.find("(retiring)") != std::string::npos; }));
}

/// A cluster whose one worker is running a task, which returns 2 once the gate is open.
struct BusyRig : Rig {
  BusyRig() { REQUIRE(gate.runs().reaches(1)); }

  Process& worker = join("leaving");
  Gate gate;
  Future<long> future = client.submit(define_pass(client), 1, gate.path());
};

}  // namespace

TEST_CASE("on SIGUSR1 a worker finishes its task, starts no other, and hands over the result") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  Process& leaving = rig.join("leaving", 2);
  const Gate gate;
  const auto stepped = rig.client.submit(define_step(rig.client), ramp(0, large), gate.path());
  REQUIRE(gate.runs().reaches(1));

  // As `scancel --full` and `systemctl kill` send it.
  for (const pid_t runner : descendants_of(leaving.pid())) ::kill(runner, SIGUSR1);
  retire(rig, leaving);
  const auto later = rig.client.submit(define_add(rig.client), 1, 2);
  gate.open();
  CHECK(ending_of(leaving).ok());
  CHECK(is_ramp(result_of(stepped), 1, large));
  CHECK(gate.runs().count() == 1);

  rig.join("next");
  CHECK(result_of(later) == 3);
  CHECK(later.timing().worker == "next");
}

TEST_CASE("no task of a stream runs twice or is lost while workers retire") {
  Rig rig;
  const Gate gate;
  gate.open();
  const Pass pass = define_pass(rig.client);
  std::vector<Future<long>> tasks;
  for (int turn = 0; turn < 3; ++turn) {
    Process& worker = rig.join("leaving-" + std::to_string(turn), 2);
    const long before = gate.runs().count();
    for (long x = 0; x < 3000; ++x) {
      tasks.push_back(x % 3 == 0 ? rig.client.submit(pass, 0, gate.path())
                                 : rig.client.submit(pass, tasks.back(), gate.path()));
    }
    REQUIRE(gate.runs().reaches(before + 1));
    worker.signal(SIGUSR1);
    CHECK(ending_of(worker).ok());
  }
  rig.join("staying");
  long wrong = 0;
  for (long index = 0; const auto& task : tasks) wrong += result_of(task) != (index++ % 3) + 1;
  CHECK(wrong == 0);
  CHECK(gate.runs().count() == 9000);
}

TEST_CASE("a retiring worker gives up its task on SIGTERM") {
  BusyRig rig;
  retire(rig, rig.worker);
  rig.worker.signal(SIGTERM);
  CHECK(ending_of(rig.worker).ok());
  rig.gate.open();
  rig.join("next");
  CHECK(result_of(rig.future) == 2);
}

TEST_CASE("a task that never ends doesn't keep a retiring worker's large results from safety") {
  Rig rig;
  Process& worker = rig.join("leaving", 1, {"--hand-over-after", "0.1"});
  const Tally makings;
  const auto value = rig.client.submit(define_make(rig.client), 0, large, makings.path());
  REQUIRE(value.wait_for(60s));
  const Gate gate;
  const auto endless = rig.client.submit(define_pass(rig.client), 1, gate.path());
  REQUIRE(gate.runs().reaches(1));
  worker.signal(SIGUSR1);
  CHECK(ending_of(worker).ok());
  CHECK(is_ramp(value.view(), 0, large));
  CHECK(makings.count() == 1);
}

TEST_CASE("a worker goes on retiring across a restart of the scheduler") {
  BusyRig rig;
  retire(rig, rig.worker);
  rig.cluster.restart_scheduler();
  rig.gate.open();
  CHECK(ending_of(rig.worker).ok());
  CHECK(result_of(rig.future) == 2);
  CHECK(rig.gate.runs().count() == 1);
}

TEST_CASE("a worker leaves at its idle timeout, but not while it runs a task") {
  Rig rig;
  const Gate gate;
  const auto stepped = rig.client.submit(define_step(rig.client), ramp(0, large), gate.path());
  REQUIRE(eventually([&] { return rig.client.status().tasks.waiting == 1; }));
  Process& busy = rig.cluster.add_worker("busy", 1, {"--idle-timeout", "2"});
  REQUIRE(gate.runs().reaches(1));

  CHECK(ending_of(rig.cluster.add_worker("idle", 1, {"--idle-timeout", "2"})).ok());
  CHECK_FALSE(busy.poll());
  gate.open();
  CHECK(ending_of(busy).ok());
  CHECK(is_ramp(result_of(stepped), 1, large));
  CHECK(gate.runs().count() == 1);
}

TEST_CASE("a SIGTERM that reaches the runners as well as their worker is no crash") {
  BusyRig rig;
  for (const pid_t runner : descendants_of(rig.worker.pid())) ::kill(runner, SIGTERM);
  rig.worker.signal(SIGTERM);
  CHECK(ending_of(rig.worker).ok());
  rig.gate.open();
  rig.join("next");
  CHECK(result_of(rig.future) == 2);
}
