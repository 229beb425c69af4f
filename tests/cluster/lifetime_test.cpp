// What happens when a cluster's processes are idle, are stopped or die.
#include <csignal>

#include <catch2/catch.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "harness/kernels.hpp"
#include "harness/processes.hpp"
#include "harness/programs.hpp"
#include "harness/surroundings.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"
#include "wire/cluster_file.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

/// How often any thread of this process's descendants has left a CPU.
[[maybe_unused]] long switches_below(pid_t parent) {
  long count = 0;
  for (const pid_t pid : descendants_of(parent)) {
    for (const auto& thread : fs::directory_iterator(proc(pid) / "task")) {
      // A thread that spins is never asleep, and so never gives the same count twice.
      count += std::stol("0" + status_field(thread, "voluntary_ctxt_switches")) +
               std::stol("0" + status_field(thread, "nonvoluntary_ctxt_switches"));
      if (status_field(thread, "State") == "R") count += std::clock();
    }
  }
  return count;
}

Process start_doomed_client(const fs::path& folder, std::vector<std::string> environment) {
  Process client(
      {find_program("kernelcast-test-client"), {folder / "busy"}, std::move(environment)});
  REQUIRE(eventually([&] { return fs::exists(folder / "busy"); }));
  return client;
}

}  // namespace

#ifndef __SANITIZE_THREAD__  // Whose own thread wakes ten times a second.
TEST_CASE("an idle cluster doesn't wake between heartbeats") {
  Cluster cluster(GENERATE(Transport::ipc, Transport::tcp), {}, {"--heartbeat-timeout", "600"});
  cluster.add_worker("a", 2);
  Client client = Client::connect(cluster.file());
  CHECK(client.map(define_add(client), std::vector<long>(1000, 1), 1).get().back() == 2);
  CHECK(eventually(
      [] {
        const long before = switches_below(::getpid());
        std::this_thread::sleep_for(1s);
        return switches_below(::getpid()) == before;
      },
      20s));
}
#endif

TEST_CASE("an embedded cluster leaves no process or file when its client is killed") {
  const TemporaryFolder folder;
  const fs::path temporary = folder.path() / "tmp";
  fs::create_directory(temporary);
  Process client = start_doomed_client(folder.path(), {"TMPDIR=" + temporary.string()});
  const auto started = descendants_of(client.pid());
  CHECK(started.size() >= 3);
  CHECK_FALSE(fs::is_empty(temporary));

  client.signal(GENERATE(SIGKILL, SIGINT));
  client.wait();
  CHECK(eventually([&] { return std::ranges::all_of(started, has_ended); }));
  CHECK(fs::is_empty(temporary));
}

TEST_CASE("an embedded cluster outlives the thread that made it and ends with its client") {
  std::optional<Client> client;
  std::thread([&] { client.emplace(ClusterOptions{.workers = 2, .slots = 1}); }).join();
  CHECK(client->submit(define_add(*client), 1, 2).get() == 3);
  CHECK(client->status().workers.size() == 2);
  const auto started = descendants_of(::getpid());
  client.reset();
  CHECK(descendants_of(::getpid()).empty());
  CHECK(eventually([&] { return std::ranges::all_of(started, has_ended); }));
  CHECK_THROWS_AS(Client({.workers = 0}), ArgumentError);
}

TEST_CASE("the task of a worker that ends runs on another") {
  Cluster cluster;
  Process& first = cluster.add_worker("first");
  Client client = Client::connect(cluster.file());
  const std::string entered = cluster.folder() / "entered";
  const std::string open = cluster.folder() / "open";
  const auto future = client.submit(define_gate(client), entered, open);
  REQUIRE(eventually([&] { return fs::exists(entered); }));
  const auto children = descendants_of(first.pid());

  const int signal = GENERATE(SIGKILL, SIGTERM);
  first.signal(signal);
  CHECK(first.wait().ok() == (signal == SIGTERM));
  CHECK(eventually([&] { return std::ranges::all_of(children, has_ended); }));
  write_file(open, "");
  cluster.add_worker("second");
  CHECK(future.get() > 0);
  CHECK(future.timing().worker == "second");
}

TEST_CASE("when the scheduler ends for good so do futures and workers") {
  Cluster cluster(GENERATE(Transport::ipc, Transport::tcp), {}, {"--reconnect-timeout", "0.2"});
  Process& worker = cluster.add_worker("a");
  Client client = Client::connect(cluster.file());
  const std::string entered = cluster.folder() / "entered";
  const auto gate = define_gate(client);
  const auto future = client.submit(gate, entered, "never");
  REQUIRE(eventually([&] { return fs::exists(entered); }));

  const int signal = GENERATE(SIGKILL, SIGTERM);
  cluster.scheduler().signal(signal);
  CHECK_THROWS_AS(future.get(), ClusterError);
  CHECK_THROWS_WITH(client.submit(gate, "", ""),
                    Contains(signal == SIGKILL ? "lost the scheduler" : "was stopped"));
  CHECK(worker.wait().code == (signal == SIGKILL ? 3 : 0));
  cluster.scheduler().wait();
  CHECK_THROWS_WITH(Client::connect(cluster.file()),
                    Contains(wire::read_cluster_file(cluster.file()).addresses.at(0)));
}

TEST_CASE("a scheduler that doesn't answer is given up on") {
  Cluster cluster;
  cluster.scheduler().signal(SIGSTOP);
  CHECK_THROWS_WITH(Client::connect(cluster.file()),
                    Contains("tcp://127.0.0.1:") && Contains("no answer"));
  cluster.scheduler().signal(SIGCONT);
}

TEST_CASE("a state folder takes one scheduler and keeps the keys of format 1") {
  const TemporaryFolder folder;
  // Too long for a socket's path.
  const fs::path state = folder.path() / std::string(120, 'x');
  fs::create_directory(state);
  fs::copy_file(KERNELCAST_SOURCE_DIR "/tests/cluster/keys-v1.json", state / "keys.json");
  const Command command{find_program("kernelcast-scheduler"), {"--state-dir", state}};
  Process scheduler(command);
  REQUIRE(eventually([&] { return fs::exists(state / "cluster.json"); }));
  const auto sample = wire::read_cluster_file(KERNELCAST_SOURCE_DIR "/tests/wire/cluster-v1.json");
  CHECK(wire::read_cluster_file(state / "cluster.json").scheduler_public_key ==
        sample.scheduler_public_key);

  const Finished second = run(command);
  CHECK(second.status.code == 2);
  CHECK_THAT(second.err, Contains("another scheduler is using"));
  CHECK(Client::connect(state / "cluster.json").status().workers.empty());
  scheduler.signal(SIGTERM);
  CHECK(scheduler.wait().ok());
}

TEST_CASE("an embedded worker that dies is replaced and only the task that killed it pays") {
  Client client({.slots = 1});
  const auto mutiny = client.define<int(const char*, int)>(c_text(R"(
      #include <signal.h>
      #include <stdio.h>
      #include <unistd.h>
      int mutiny(const char* path, int times) {
        FILE* tally = fopen(path, "a");
        fputc('x', tally);
        int count = ftell(tally);
        fclose(tally);
        if (count <= times && kill(getppid(), SIGKILL) == 0) pause();
        return count;
      })"));
  const TemporaryFolder folder;
  const std::string tally = folder.path() / "tally";
  CHECK(client.submit(mutiny, tally, 1).get() == 2);
  CHECK_THROWS_AS(client.submit(mutiny, tally, 1000).get(), KernelCrashed);
  CHECK_THROWS_AS(client.submit(mutiny, tally, 1000).get(), KernelCrashed);
  CHECK(client.submit(mutiny, tally, 0).get() == 9);
}

TEST_CASE("an embedded cluster whose workers keep dying stops") {
  Client client({.slots = 1});
  const auto mutiny = client.define<void()>(c_text(R"(
      #include <signal.h>
      #include <unistd.h>
      void mutiny(void) { if (kill(getppid(), SIGKILL) == 0) pause(); })"));
  const Warnings warnings;
  const auto keep_trying = [&] {
    for (int attempt = 0; attempt < 100; ++attempt) {
      try {
        client.submit(mutiny).get();
      } catch (const KernelCrashed&) {
        continue;
      }
    }
  };
  CHECK_THROWS_AS(keep_trying(), ClusterError);
  CHECK_THAT(warnings.text(), Contains("its workers keep ending"));
}

TEST_CASE("nobody waits for an embedded scheduler that has ended") {
  const Setting patient("KERNELCAST_RECONNECT_TIMEOUT", "3600");
  Client client({.slots = 1});
  const TemporaryFolder folder;
  const auto future = client.submit(define_gate(client), (folder.path() / "in").string(), "never");
  const auto started = descendants_of(::getpid());
  const auto scheduler = std::ranges::find_if(started, [](pid_t pid) {
    std::error_code ended;
    return fs::read_symlink(proc(pid) / "exe", ended).filename() == "kernelcast-scheduler";
  });
  REQUIRE(scheduler != started.end());
  ::kill(*scheduler, SIGKILL);
  REQUIRE(future.wait_for(60s));
  CHECK_THROWS_AS(future.get(), ClusterError);
}

TEST_CASE("processes that a kernel forks harm no task and end with its runner") {
  Client client({.slots = 1});
  const auto forks = client.define<int(int)>(c_text(R"(
      #include <unistd.h>
      int forks(int x) {
        if (x == -1) { int child = fork(); if (child == 0) pause(); return child; }
        if (x == -2) __builtin_trap();
        return x % 100 == 0 && fork() == 0 ? -1 : x;
      })"));
  std::vector<Future<int>> futures;
  std::vector<int> expected;
  for (int x = 0; x < 5000; ++x) futures.push_back(client.submit(forks, expected.emplace_back(x)));
  CHECK((client.gather(futures) == expected));

  const pid_t child = client.submit(forks, -1).get();
  CHECK_FALSE(has_ended(child));
  CHECK_THROWS_AS(client.submit(forks, -2).get(), KernelCrashed);
  CHECK(eventually([&] { return has_ended(child); }));
}

TEST_CASE("a forked child is refused its parent's client and leaves it working") {
  std::optional<Client> client(std::in_place, ClusterOptions{.slots = 1});
  const TemporaryFolder folder;
  const std::string open = folder.path() / "open";
  auto gate = define_gate(*client);
  auto future = client->submit(gate, (folder.path() / "entered").string(), open);
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      future.wait();
    } catch (const ClusterError&) {
      future = {};
      gate = {};
      client.reset();
      ::_exit(0);
    }
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  CHECK(status == 0);
  write_file(open, "");
  CHECK(future.get() > 0);
}
