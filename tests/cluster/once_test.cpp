// Defined once, compiled once, called by ID: with separate processes over encrypted TCP.
#include <future>
#include <latch>
#include <random>
#include <utility>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "tap.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

/// A kernel whose definition holds `table_size` numbers that nothing can shrink.
Source lookup_source(int table_size) {
  std::mt19937_64 random(table_size);
  std::string table;
  for (int index = 0; index < table_size; ++index) table += std::to_string(random() >> 1) + ",";
  return c_text("static const long table[] = {" + table + "}; long look(long a, long b) { " +
                "return a < 0 ? table[b] : a + b; }");
}

std::size_t count_files(const std::filesystem::path& folder) {
  return std::ranges::count_if(std::filesystem::recursive_directory_iterator(folder),
                               [](const auto& entry) { return entry.is_regular_file(); });
}

}  // namespace

TEST_CASE("two clients and three workers share one upload and compile once each") {
  Cluster cluster(Transport::tcp);
  cluster.add_worker("a");
  cluster.add_worker("b");
  Client observer = Client::connect(cluster.file());
  const auto compiled_by = [&](std::size_t workers) {
    return eventually([&] {
      const Status status = observer.status();
      return std::ranges::count(status.workers, 1U, &Status::Worker::compilations) ==
             static_cast<std::ptrdiff_t>(workers);
    });
  };

  constexpr long each = 50'000;
  std::latch half_way(2);
  std::latch third_joined(1);
  const auto work = [&](long salt) {
    Client client = Client::connect(cluster.file());
    const auto add = define_add(client);
    std::vector<Future<long>> futures;
    for (long index = 0; index < each; ++index) {
      if (index == each / 2) {
        half_way.count_down();
        third_joined.wait();
      }
      futures.push_back(client.submit(add, index, salt));
    }
    long right = 0;
    for (long index = 0; index < each; ++index)
      right += futures[index].get() == index + salt ? 1 : 0;
    return right;
  };
  auto first = std::async(std::launch::async, work, 1'000'000);
  auto second = std::async(std::launch::async, work, -7);
  half_way.wait();
  CHECK(compiled_by(2));
  cluster.add_worker("c");
  CHECK(compiled_by(3));
  third_joined.count_down();
  CHECK(first.get() == each);
  CHECK(second.get() == each);

  const Status status = observer.status();
  CHECK(status.tasks.done == 2 * each);
  REQUIRE(status.kernels.size() == 1);
  CHECK(status.kernels[0].uploads == 1);
  REQUIRE(status.workers.size() == 3);
  for (const auto& worker : status.workers) {
    CAPTURE(worker.name);
    CHECK(worker.definitions_received == 1);
    CHECK(worker.compilations == 1);
    CHECK(count_files(cluster.folder() / "cache" / worker.name) >= 1);
  }
  CHECK(status.workers[2].name == "c");
  CHECK(status.workers[2].tasks_done > 0);
}

TEST_CASE("a task costs under 32 bytes beyond its arguments however large its kernel is") {
  const int table_size = GENERATE(1, 50'000);
  constexpr long tasks = 50'000;
  constexpr std::size_t argument_bytes = 2 * sizeof(long);
  Cluster cluster(Transport::tcp);
  const Tap client_tap(cluster.file(), cluster.folder() / "client.json");
  Client client = Client::connect(cluster.folder() / "client.json");
  const auto look = client.define<long(long, long)>(lookup_source(table_size));
  const std::size_t defined = client_tap.to_scheduler().size();
  CHECK(defined > table_size * sizeof(long));

  // The worker joins afterwards, so that the two links are measured apart.
  std::vector<Future<long>> futures;
  for (long index = 0; index < tasks; ++index) futures.push_back(client.submit(look, index, 1));
  REQUIRE(client.status().tasks.waiting == tasks);
  const std::size_t submitted = client_tap.to_scheduler().size() - defined;

  const Tap worker_tap(cluster.file(), cluster.folder() / "worker.json");
  cluster.add_worker("a", 2, {"--cluster", cluster.folder() / "worker.json"});
  CHECK(client.gather(futures).back() == tasks);
  CHECK(submitted < tasks * (argument_bytes + 32));

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  // A worker that is held up hands its queue back and gets it again, so a round may not count.
  std::size_t before = defined;
  CHECK(eventually([&] {
    const std::size_t after = worker_tap.from_scheduler().size();
    if (after - std::exchange(before, after) < tasks * (argument_bytes + 32)) return true;
    for (auto& future : futures) future = client.submit(look, 0, 1);
    client.gather(futures);
    return false;
  }));
#endif
}

TEST_CASE("nothing crosses TCP in the clear") {
  Cluster cluster(Transport::tcp);
  cluster.add_worker("a");
  const Tap tap(cluster.file(), cluster.folder() / "client.json");
  Client client = Client::connect(cluster.folder() / "client.json");
  const auto echo = client.define<std::string(std::string_view)>(
      c_text("void echo_secret(const char* from, char* to) { while ((*to++ = *from++)) {} }"),
      {.shapes = "out to[99]"});
  CHECK(client.submit(echo, "attack at dawn").get() == "attack at dawn");
  const std::string traffic = tap.to_scheduler() + tap.from_scheduler();
  CHECK(traffic.find("CURVE") != std::string::npos);
  CHECK(traffic.find("attack at dawn") == std::string::npos);
  CHECK(traffic.find("echo_secret") == std::string::npos);
}
