// Which workers get a kernel, and for how long the cluster keeps it.
#include <csignal>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/processes.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

using Add = long(long, long);

/// Puts a new libseven.so in the folder, whose `seven` returns this.
void build_seven(const fs::path& folder, int value) {
  const auto source =
      write_file(folder / "seven.c", "int seven(void) { return " + std::to_string(value) + "; }");
  REQUIRE(
      run({"clang-22", {"-shared", "-fPIC", "-fuse-ld=lld", source, "-o", folder / "libseven.so"}})
          .status.ok());
}

Kernel<int()> define_seven_plus(Client& client, int more) {
  return client.define<int()>(
      c_text("int seven(void); int f(void) { return seven() + " + std::to_string(more) + "; }"),
      {.libraries = {"seven"}});
}

/// What a process, or the largest of its runners, has taken.
struct Footprint {
  long memory_kb = 0;
  long mappings = 0;
  long descriptors = 0;

  void include(pid_t pid) {
    std::ifstream maps(proc(pid) / "maps");
    std::error_code gone;
    memory_kb = std::max(memory_kb, std::stol("0" + status_field(proc(pid), "VmRSS")));
    mappings = std::max(mappings, std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
    descriptors =
        std::max(descriptors, std::distance(fs::directory_iterator(proc(pid) / "fd", gone), {}));
  }
};

}  // namespace

TEST_CASE("a published kernel outlasts its client and its scheduler") {
  Cluster cluster;
  std::string id;
  {
    Client client = Client::connect(cluster.file());
    const auto add = define_add(client);
    client.publish(add, "team:add-1");
    CHECK_THROWS_WITH(client.publish(add, "deadbeef"), Contains("hex digits"));
    id = add.id();
  }
  cluster.scheduler().signal(SIGKILL);
  const fs::path published = cluster.file().parent_path() / "published";
  fs::copy_file(KERNELCAST_SOURCE_DIR "/tests/cluster/add-v1.published",
                published / "old.published");
  write_file(published / "broken.published", "rubbish");
  cluster.restart_scheduler();
  cluster.add_worker("a");

  Client client = Client::connect(cluster.file());
  const auto add = client.kernel<Add>("team:add-1");
  CHECK(add.id() == id);
  CHECK(client.submit(add, 1, 2).get() == 3);
#ifdef __x86_64__
  CHECK(client.submit(client.kernel<Add>("old"), 3, 4).get() == 7);
#endif
  CHECK_THROWS_WITH(client.kernel<Add>("broken"), Contains("Published: old, team:add-1"));
  CHECK_THROWS_AS(client.kernel<long(long)>("old"), ArgumentError);
}

TEST_CASE("a new worker isn't sent a kernel whose handles have gone") {
  Cluster cluster;
  Client client = Client::connect(cluster.file());
  client.define<int()>(c_text("int dropped(void) { return 1; }"));
  const auto add = define_add(client);
  cluster.add_worker("a");
  CHECK(client.submit(add, 1, 2).get() == 3);
  CHECK(client.status().workers.at(0).definitions_received == 1);

  const auto again = client.define<int()>(c_text("int dropped(void) { return 1; }"));
  CHECK(client.submit(again).get() == 1);
  for (const auto& kernel : client.status().kernels) CHECK(kernel.uploads == 1);
}

TEST_CASE("a worker that lacks a library says so and another takes the tasks") {
  Cluster cluster;
  const fs::path folder = cluster.folder() / "lib";
  build_seven(folder, 7);
  cluster.add_worker("without");
  Client client = Client::connect(cluster.file());
  const auto times =
      client.define<int(int)>(c_text("int seven(void); int times(int x) { return x * seven(); }"),
                              {.libraries = {"seven"}});
  CHECK_THROWS_WITH(client.submit(times, 1).get(),
                    Contains("Worker without says") && Contains("seven"));

  cluster.add_worker("with", 1, {}, {"LD_LIBRARY_PATH=" + folder.string()});
  REQUIRE(eventually([&] { return client.status().workers.size() == 2; }));
  for (int x = 0; x < 5; ++x) {
    const auto future = client.submit(times, x);
    CHECK(future.get() == 7 * x);
    CHECK(future.timing().worker == "with");
  }
}

TEST_CASE("a library that goes after compiling sends tasks elsewhere until it is back") {
  Cluster cluster;
  for (const char* name : {"a", "b"}) {
    build_seven(cluster.folder() / name, 7);
    cluster.add_worker(name, 1, {}, {"LD_LIBRARY_PATH=" + (cluster.folder() / name).string()});
  }
  Client client = Client::connect(cluster.file());
  const auto kernel = define_seven_plus(client, 0);
  REQUIRE(eventually([&] {
    return std::ranges::count(client.status().workers, 1U, &Status::Worker::compilations) == 2;
  }));
  fs::remove(cluster.folder() / "a/libseven.so");
  SECTION("at one worker") {
    for (int round = 0; round < 4; ++round) CHECK(client.submit(kernel).get() == 7);
  }
  SECTION("at all") {
    fs::remove(cluster.folder() / "b/libseven.so");
    CHECK_THROWS_WITH(client.submit(kernel).get(), Contains("libseven"));
    build_seven(cluster.folder() / "a", 7);
    CHECK(client.submit(kernel).get() == 7);
  }
}

TEST_CASE("a new kernel gets a library's new file and not the one that a runner has loaded") {
  Cluster cluster;
  build_seven(cluster.folder(), 7);
  cluster.add_worker("a", 1, {}, {"LD_LIBRARY_PATH=" + cluster.folder().string()});
  Client client = Client::connect(cluster.file());
  CHECK(client.submit(define_seven_plus(client, 100)).get() == 107);
  build_seven(cluster.folder(), 8);
  CHECK(client.submit(define_seven_plus(client, 200)).get() == 208);
}

#ifndef __SANITIZE_THREAD__  // Whose shadow memory makes each state several times larger.
TEST_CASE("a runner doesn't keep the state of kernels that nobody holds") {
  Client client({.slots = 1});
  const auto pid = client.define<int()>(c_text(R"(
      #include <stdlib.h>
      #include <string.h>
      #include <unistd.h>
      char* prepare(int fill) { return memset(malloc(50 << 20), fill, 50 << 20); }
      int pid(char* state) { return state[getpid()] ? getpid() : 0; })"),
                                        {.setup = "prepare"});
  std::vector<Kernel<int()>> held;
  for (int fill = 1; fill <= 3; ++fill) held.push_back(pid.bind<int()>({{"fill", fill}}));
  const pid_t runner = client.submit(held[0]).get();
  for (const auto& kernel : held) CHECK(client.submit(kernel).get() == runner);
  held.pop_back();
  CHECK(client.submit(held[0]).get() == runner);
  held.clear();
  CHECK(eventually([&] { return has_ended(runner); }));
}
#endif

#ifdef __x86_64__
TEST_CASE("only workers of a kernel's CPU level get its tasks") {
  Cluster cluster;
  cluster.add_worker("old", 1, {"--cpu", "x86-64"});
  cluster.add_worker("new");
  Client client = Client::connect(cluster.file());
  REQUIRE(eventually([&] { return client.status().workers.size() == 2; }));
  const auto crc = client.define<unsigned(unsigned)>(
      c_text("#include <nmmintrin.h>\nunsigned crc(unsigned x) { return _mm_crc32_u32(0, x); }"),
      {.min_cpu = "x86-64-v2"});
  CHECK(client.map(crc, std::vector<unsigned>(1000, 1)).get().back() == 0xdd45aab8);
  for (const auto& worker : client.status().workers)
    CHECK((worker.tasks_done > 0) == (worker.name == "new"));
}
#endif

TEST_CASE("after five thousand kernels the cluster's processes have stopped growing", "[slow]") {
  Cluster cluster(Transport::ipc);
  const pid_t worker = cluster.add_worker("a").pid();
  Client client = Client::connect(cluster.file());
  const auto add = define_add(client);
  // More stay held than a worker keeps ready, and the rest expire.
  std::vector<Kernel<long(long)>> held;
  std::array<std::array<Footprint, 3>, 10> tenths{};
  for (long index = 0; index < 5000; ++index) {
    const auto kernel = add.bind<long(long)>({{"a", index}});
    REQUIRE(client.submit(kernel, 1).get() == index + 1);
    if (index < 2400 && index % 2 == 0) held.push_back(kernel);
    if (index % 4 != 0) continue;
    auto& [scheduler_use, worker_use, runner_use] = tenths.at(index / 500);
    scheduler_use.include(cluster.scheduler().pid());
    worker_use.include(worker);
    for (const pid_t child : descendants_of(worker)) {
      if (status_field(proc(child), "Name").starts_with("kernelcast-run"))
        runner_use.include(child);
    }
  }
  for (std::size_t process = 0; process < 3; ++process) {
    const Footprint& before = tenths[5][process];
    const Footprint& after = tenths[9][process];
    CAPTURE(process);
    CHECK(before.memory_kb > 0);
    CHECK(after.memory_kb <= before.memory_kb * 21 / 20);
    CHECK(after.mappings <= before.mappings + 30);
    CHECK(after.descriptors <= before.descriptors + 8);
  }
  const auto compilations = client.status().workers.at(0).compilations;
  CHECK(client.submit(held.front(), 5).get() == 5);
  CHECK(client.status().workers.at(0).compilations == compilations);
}
