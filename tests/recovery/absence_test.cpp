// A scheduler that stays away, and clients that die or are suspended.
#include "harness/surroundings.hpp"
#include "rig.hpp"
#include "support/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

Flags endless_patience() { return {"--reconnect-timeout", "3600"}; }

bool is_logged(const Warnings& warnings, const std::string& text) {
  return eventually([&] { return warnings.text().find(text) != std::string::npos; });
}

/// Returns once its task has reached the gate.
Process start_client(const Rig& rig, const Gate& gate, Flags environment = {}) {
  environment.push_back("KERNELCAST_CLUSTER=" + rig.cluster.file().string());
  Process client({find_program("kernelcast-test-holder"), {gate.path()}, std::move(environment)});
  REQUIRE(gate.runs().reaches(1));
  return client;
}

std::uint64_t bytes_held(const Status& status) {
  std::uint64_t size_bytes = status.values.memory_bytes;
  for (const auto& worker : status.workers) size_bytes += worker.values.memory_bytes;
  return size_bytes;
}

}  // namespace

TEST_CASE("futures fail and workers exit when the scheduler stays away") {
  const Warnings warnings;
  const int signal = GENERATE(SIGKILL, SIGSTOP);
  Flags flags = signal == SIGSTOP ? short_heartbeats() : Flags();
  flags.insert(flags.end(), {"--reconnect-timeout", "1.5"});
  Rig rig(Transport::tcp, flags);
  Process& worker = rig.join("a");
  const Gate gate;
  const auto future = rig.client.submit(define_pass(rig.client), 1, gate.path());
  REQUIRE(gate.runs().reaches(1));

  rig.cluster.scheduler().signal(signal);
  CHECK_THROWS_AS(result_of(future), ClusterError);
  CHECK_THROWS_WITH(rig.client.status(), Contains("lost the scheduler") &&
                                             Contains("within 1.5 s") &&
                                             Contains("--reconnect-timeout"));
  CHECK(ending_of(worker).code == 3);
  CHECK_THAT(warnings.text(), Contains("waiting up to 1.5 s") && Contains("within 1.5 s"));
}

TEST_CASE("a peer's own reconnect timeout comes before the environment's and the scheduler's") {
  Rig rig(Transport::ipc, endless_patience());
  const Setting setting("KERNELCAST_RECONNECT_TIMEOUT", "0.5");
  const Warnings warnings;
  Process& by_environment = rig.join("a");
  Process& by_flag = rig.join("b", 1, {"--reconnect-timeout", "0.75"});
  const Client plain = Client::connect(rig.cluster.file());
  const Client hasty = Client::connect(rig.cluster.file(), {.reconnect_timeout = 250ms});

  rig.kill_scheduler();
  CHECK_THROWS_WITH(plain.status(), Contains("within 0.5 s"));
  CHECK_THROWS_WITH(hasty.status(), Contains("within 0.25 s"));
  CHECK(ending_of(by_environment).code == 3);
  CHECK(ending_of(by_flag).code == 3);
  CHECK_THAT(warnings.text(), Contains("within 0.5 s") && Contains("within 0.75 s"));
}

TEST_CASE("a timeout that is no sensible number of seconds is refused") {
  const Cluster cluster(Transport::ipc);
  const std::string given = GENERATE("-1", "nan", "inf", "1e9", "5s", "soon");
  for (const std::string flag : {"--heartbeat-timeout", "--reconnect-timeout"}) {
    const Finished scheduler = run({find_program("kernelcast-scheduler"),
                                    {"--state-dir", cluster.folder() / "other", flag, given}});
    CHECK(scheduler.status.code == 2);
    CHECK_THAT(scheduler.err, Contains(flag) && Contains("a number of seconds from"));
  }
  const Finished worker = run({find_program("kernelcast-worker"),
                               {"--cluster", cluster.file(), "--reconnect-timeout", given}});
  CHECK(worker.status.code == 2);
  CHECK_THROWS_AS(Client::connect(cluster.file(), {.reconnect_timeout = -1s}), ArgumentError);
  const Setting setting("KERNELCAST_RECONNECT_TIMEOUT", given.c_str());
  CHECK_THROWS_WITH(Client::connect(cluster.file()), Contains("KERNELCAST_RECONNECT_TIMEOUT"));
}

TEST_CASE("nobody who is told to stop waits for a scheduler that is away") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp), endless_patience());
  Process& worker = rig.join("a");
  std::optional<Client> client = Client::connect(rig.cluster.file());
  const Gate gate;
  const auto unfetched = client->submit(define_ramp(*client), 0, large);
  REQUIRE(unfetched.wait_for(60s));
  const auto running = client->submit(define_pass(*client), 1, gate.path());
  REQUIRE(gate.runs().reaches(1));

  rig.kill_scheduler();
  client.reset();
  CHECK_THROWS_AS(running.get(), Cancelled);
  CHECK_THROWS_AS(unfetched.get(), ClusterError);
  worker.signal(SIGTERM);
  CHECK(ending_of(worker).ok());
  CHECK(run({find_program("kernelcast"), {"stop", "--cluster", rig.cluster.file()}}).status.code ==
        3);
}

TEST_CASE("the time for which a peer was suspended isn't counted as waiting") {
  Rig rig(Transport::ipc, endless_patience());
  const Warnings warnings;
  Process& worker = rig.join("a", 1, {"--reconnect-timeout", "4"});
  rig.kill_scheduler();
  REQUIRE(is_logged(warnings, "waiting up to 4 s"));
  freeze(worker);
  rig.cluster.restart_scheduler();
  std::this_thread::sleep_for(4500ms);
  worker.signal(SIGCONT);
  rig.await_worker("a");
}

TEST_CASE("a client that dies has its tasks cancelled and its values freed") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  rig.join("a");
  const Gate gate;
  Process client = start_client(rig, gate);
  REQUIRE(eventually([&] { return bytes_held(rig.client.status()) >= 2 * large * sizeof(long); }));

  client.signal(SIGKILL);
  CHECK(result_of(rig.client.submit(define_add(rig.client), 1, 2)) == 3);
  CHECK(eventually([&] { return bytes_held(rig.client.status()) == 0; }));
  CHECK(rig.client.status().tasks.waiting == 0);
  CHECK(gate.runs().count() == 1);
}

TEST_CASE("a client that died with the scheduler has its tasks and values dropped", "[slow]") {
  Rig rig;
  rig.join("a");
  const Gate gate;
  Process client = start_client(rig, gate);
  rig.kill_scheduler();
  client.signal(SIGKILL);
  rig.cluster.restart_scheduler();
  CHECK(result_of(rig.client.submit(define_add(rig.client), 1, 2)) == 3);
  CHECK(eventually([&] { return bytes_held(rig.client.status()) == 0; }));
}

TEST_CASE("a suspended client keeps its tasks and its connection") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp), short_heartbeats());
  rig.join("a");
  const Gate gate;
  // It would fail at the first loss of its connection.
  Process client = start_client(rig, gate, {"KERNELCAST_RECONNECT_TIMEOUT=0"});
  freeze(client);
  // A worker that falls silent later is given up first.
  Process& yardstick = rig.join("yardstick");
  freeze(yardstick);
  rig.await_loss_of("yardstick");

  gate.open();
  client.signal(SIGCONT);
  CHECK(ending_of(client).ok());
}
