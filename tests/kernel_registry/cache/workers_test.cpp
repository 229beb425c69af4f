// Real workers on one cache: who compiles, who waits, and folders that can't be used.
#include <algorithm>
#include <csignal>
#include <fstream>

#include <catch2/catch.hpp>
#include <unistd.h>

#include "harness/waiting.hpp"
#include "host.hpp"
#include "kernel_registry/cache_inventory.hpp"
#include "kernel_registry/compile_lock.hpp"
#include "kernel_registry/host_cpu.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

/// Four workers want a kernel, and one of them is in the middle of compiling it.
struct Contest : Host {
  Contest() {
    for (int count = 0; count < 4; ++count) add_worker();
    hold();
    kernel.emplace(define_answer(42));
    REQUIRE(eventually([&] { return !compilations().empty(); }));
    first = compilations().front();
  }

  /// Holds the second compilation until all who wait have had time to start a needless third.
  void check_one_takes_over(std::size_t workers_left) {
    REQUIRE(eventually([&] { return compilations().size() > 1; }, std::chrono::seconds(20)));
    wait_until_lock_is_held_for(std::chrono::seconds(1));
    release();
    CHECK(become_ready(workers_left, 1));
    CHECK(client.submit(*kernel).get() == 42);
    CHECK(compilations().size() == 2);
    CHECK(files(".lock").empty());
  }

  void wait_until_lock_is_held_for(std::chrono::milliseconds span) const {
    const fs::path lock = files(".lock").back();
    const auto start = fs::last_write_time(lock);
    REQUIRE(eventually([&] { return fs::last_write_time(lock) - start > span; }));
  }

  std::optional<Kernel<long()>> kernel;
  Compilation first;
};

std::size_t count_with(const std::vector<std::string>& lines, const std::string& words) {
  return std::ranges::count_if(
      lines, [&](const std::string& line) { return line.find(words) != std::string::npos; });
}

/// Why each of the native entries was compiled, a line for each.
std::string reasons(const Host& host) {
  std::string lines;
  for (const NativeEntry& entry : native_entries(host.cache)) lines += entry.reason + "\n";
  return lines;
}

}  // namespace

TEST_CASE_METHOD(Host, "A restarted worker compiles nothing") {
  add_worker();
  const auto kernel = define_answer(1);
  CHECK(client.submit(kernel).get() == 1);
  stop_workers();
  add_worker();
  CHECK(client.submit(kernel).get() == 1);
  CHECK(compilations().size() == 1);
  CHECK(client.status().workers.at(0).compilations == 0);
  CHECK(warnings().empty());
  CHECK_THAT(reasons(*this), Contains("never compiled here before"));
}

TEST_CASE_METHOD(Host, "Eight workers on an empty cache compile a kernel once") {
  for (int count = 0; count < 8; ++count) add_worker();
  const auto kernel = define_answer(8);
  REQUIRE(become_ready(8, 1));
  CHECK(client.submit(kernel).get() == 8);
  CHECK(compilations().size() == 1);
  CHECK(files(".native").size() == 1);
  CHECK(warnings().empty());
}

TEST_CASE_METHOD(Host, "Workers load and run other kernels while they wait for a compilation") {
  add_worker();
  const auto cached = define_answer(1);
  CHECK(client.submit(cached).get() == 1);
  stop_workers();
  hold();
  const auto slow = define_answer(2);
  const auto pending = client.submit(slow);
  add_worker();
  REQUIRE(eventually([&] { return compilations().size() == 2; }));
  add_worker();
  REQUIRE(become_ready(2, 1));
  CHECK(eventually([&] {
    std::vector<Future<long>> tasks(20);
    for (auto& task : tasks) task = client.submit(cached);
    CHECK(client.gather(tasks) == std::vector<long>(tasks.size(), 1));
    return std::ranges::count(client.status().workers, 0U, &Status::Worker::tasks_done) == 0;
  }));
  CHECK_FALSE(pending.done());
  release();
  CHECK(pending.get() == 2);
  CHECK(become_ready(2, 2));
  CHECK(compilations().size() == 2);
}

TEST_CASE_METHOD(Contest, "A long compilation is waited for and not repeated") {
  wait_until_lock_is_held_for(CompileLock::patience * 3 / 2);
  release();
  CHECK(become_ready(4, 1));
  CHECK(compilations().size() == 1);
  CHECK(warnings().empty());
}

TEST_CASE_METHOD(Contest, "One worker takes over from one that is killed") {
  worker(first.worker).signal(SIGKILL);
  check_one_takes_over(3);
}

TEST_CASE_METHOD(Contest, "One worker takes over from one that is suspended") {
  worker(first.worker).signal(SIGSTOP);
  check_one_takes_over(3);
  worker(first.worker).signal(SIGCONT);
  CHECK(become_ready(4, 1));
  CHECK(command({"verify"}).status.ok());
}

TEST_CASE_METHOD(Contest, "A helper that is killed or suspended holds up no worker") {
  const int signal = GENERATE(SIGKILL, SIGSTOP);
  REQUIRE(::kill(first.helper, signal) == 0);
  check_one_takes_over(4);
  CHECK(count_with(warnings(), "suspended") == (signal == SIGSTOP ? 1 : 0));
  CHECK_FALSE(fs::exists("/proc/" + std::to_string(first.helper)));
}

TEST_CASE_METHOD(Contest, "A worker that waits for another stops when it is told to") {
  Process& waiter = add_worker();
  wait_until_lock_is_held_for(std::chrono::milliseconds(500));
  waiter.signal(SIGTERM);
  const auto status = waiter.wait_for(std::chrono::seconds(20));
  REQUIRE(status);
  CHECK(status->ok());
  CHECK(compilations().size() == 1);
}

TEST_CASE_METHOD(Contest, "A cache that is deleted during a compilation fails no task") {
  fs::rename(cache, folder / "deleted");
  fs::remove_all(folder / "deleted");
  release();
  CHECK(become_ready(4, 1));
  CHECK(client.submit(*kernel).get() == 42);
  CHECK(files(".native").size() == 1);
  CHECK(warnings().empty());
}

TEST_CASE_METHOD(Host, "Workers don't take turns when the first could keep no entry") {
  environment.emplace_back("KERNELCAST_CACHE_SIZE=0");
  for (int count = 0; count < 3; ++count) add_worker();
  hold();
  const auto kernel = define_answer(3);
  REQUIRE(eventually([&] { return compilations().size() == 1; }));
  const auto start = fs::last_write_time(files(".lock").at(0));
  REQUIRE(eventually(
      [&] { return fs::last_write_time(files(".lock").at(0)) - start > std::chrono::seconds(1); }));
  // The first goes on, while the others are held by a script that no longer looks at that file.
  write_file(folder / "bin/kernelcast-compiler", "#!/bin/sh\necho $$ $PPID >> " +
                                                     (folder / "compilations").string() +
                                                     "\nexec cat <&3 >/dev/null\n");
  fs::permissions(folder / "bin/kernelcast-compiler", fs::perms::owner_all);
  release();
  CHECK(client.submit(kernel).get() == 3);
  CHECK(eventually([&] { return compilations().size() == 3; }, std::chrono::seconds(20)));
  CHECK(files(".native").empty());
}

TEST_CASE_METHOD(Host, "A read-only cache serves what it has and gives one warning") {
  add_worker();
  const auto cached = define_answer(1);
  CHECK(client.submit(cached).get() == 1);
  stop_workers();
  add_worker({}, R"(mount --bind "$cache" "$cache"; mount -o remount,bind,ro "$cache")");
  CHECK(client.submit(cached).get() == 1);
  CHECK(compilations().size() == 1);
  CHECK(warnings().empty());
  for (const long answer : {2, 3}) CHECK(client.submit(define_answer(answer)).get() == answer);
  REQUIRE(warnings().size() == 1);
  CHECK_THAT(warnings()[0], Contains("Read-only file system"));
}

TEST_CASE_METHOD(Host, "A cache that is full or can't be made or trusted gives one warning") {
  using Case = std::pair<std::string, std::string>;
  const auto [mounts, words] = GENERATE(
      Case{R"(mount -t tmpfs -o size=4k,mode=700 none "$cache"; echo > "$cache/filler")",
           "No space left"},
      Case{R"(mount -t tmpfs -o nr_inodes=1,mode=700 none "$cache")", "No space left"},
      Case{R"(mount -t tmpfs -o ro,mode=700 none "$cache"; export KERNELCAST_CACHE_DIR=$cache/a)",
           "can't create"},
      Case{R"(mount -t tmpfs -o mode=1777 none "$cache")", "other users can write"});
  CAPTURE(mounts);
  fs::create_directory(cache);
  const pid_t pid = add_worker({}, mounts).pid();
  for (const long answer : {1, 2, 3}) CHECK(client.submit(define_answer(answer)).get() == answer);
  REQUIRE(warnings().size() == 1);
  CHECK_THAT(warnings()[0], Contains(words));
  const fs::path as_mounted = "/proc/" + std::to_string(pid) + "/root" + cache.string();
  for (const auto& file : fs::directory_iterator(as_mounted)) {
    CHECK(file.path().filename() == "filler");
  }
}

TEST_CASE_METHOD(Host, "A cache that is mounted noexec works like any other") {
  fs::create_directory(cache);
  fs::permissions(cache, fs::perms::owner_all);
  const auto kernel = define_answer(1);
  for (int start = 0; start < 2; ++start) {
    add_worker({}, R"(mount --bind "$cache" "$cache"; mount -o remount,bind,noexec "$cache")");
    CHECK(client.submit(kernel).get() == 1);
    stop_workers();
  }
  CHECK(compilations().size() == 1);
  CHECK(warnings().empty());
}

TEST_CASE_METHOD(Host, "Workers with different CPUs share a cache and say what differed") {
  const std::vector<std::string> levels = HostCpu::detect().levels();
  const auto kernel = define_answer(1);
  add_worker();
  REQUIRE(become_ready(1, 1));
  for (int start = 0; start < 2; ++start) {
    for (const std::string& level : levels) add_worker({"--cpu", level});
    REQUIRE(become_ready(client.status().workers.size(), 1));
  }
  CHECK(client.submit(kernel).get() == 1);
  CHECK(compilations().size() == levels.size() + 1);
  CHECK(warnings().empty());
  for (const std::string& level : levels) {
    CHECK_THAT(reasons(*this),
               Contains("the CPU differs: it was ") && Contains(" and is " + level + "\n"));
  }
}

TEST_CASE_METHOD(Host, "A rebuilt compile helper never serves the old one's code") {
  const auto kernel = define_answer(1);
  for (std::size_t builds = 1; builds <= 2; ++builds) {
    add_worker();
    CHECK(client.submit(kernel).get() == 1);
    CHECK(compilations().size() == builds);
    stop_workers();
    if (builds == 1) rebuild_compiler();
  }
  CHECK_THAT(reasons(*this), Contains("Kernelcast differs: it was "));
  const std::string shown = command({"--json"}).out;
  CHECK_THAT(shown, Contains(R"("for_this_host": true)") && Contains(R"("for_this_host": false)"));
}

TEST_CASE_METHOD(Host, "Code from a helper that was replaced under a worker is not kept") {
  add_worker();
  rebuild_compiler();
  CHECK(client.submit(define_answer(1)).get() == 1);
  CHECK(files(".native").empty());
}

TEST_CASE_METHOD(Host, "Workers that meet a damaged entry give one warning between them") {
  add_worker();
  const auto kernel = define_answer(1);
  CHECK(client.submit(kernel).get() == 1);
  stop_workers();
  std::ofstream(files(".native").at(0), std::ios::app) << "x";
  for (int count = 0; count < 3; ++count) add_worker();
  CHECK(become_ready(3, 1));
  CHECK(client.submit(kernel).get() == 1);
  CHECK(compilations().size() == 2);
  CHECK(warnings().size() == 1);
  CHECK(reasons(*this) == "its cache entry was damaged\n");
  CHECK(files(".damaged").empty());
}

}  // namespace kernelcast::testing
