// How futures end, through the public interface and a real embedded cluster.
#include <set>
#include <thread>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;

namespace {

/// Returns its argument, unless that is one of the negative numbers that make it misbehave.
Kernel<int(int)> define_moody(Client& client) {
  return client.define<int(int)>(cpp_text(R"(
      #include <cassert>
      #include <cstdlib>
      #include <stdexcept>
      int moody(int x) {
        if (x == -1) *static_cast<volatile int*>(nullptr) = 1;
        if (x == -2) throw std::domain_error("no way");
        if (x == -3) std::exit(7);
        assert(x != -4);
        for (volatile int forever = x; forever == -5;) {}
        return x;
      })"));
}

/// A task that runs until it is let go.
struct Held {
  explicit Held(Client& client) : future(client.submit(define_gate(client), entered, open)) {
    REQUIRE(eventually([&] { return std::filesystem::exists(entered); }));
  }

  TemporaryFolder folder;
  std::string entered = folder.path() / "entered";
  std::string open = folder.path() / "open";
  Future<int> future;
};

}  // namespace

TEST_CASE("a kernel that fails takes no other task of its batch along") {
  Client client({.slots = 1});
  const auto moody = define_moody(client);
  std::vector<Future<int>> futures;
  for (int index = 0; index < 5000; ++index) {
    futures.push_back(client.submit(moody, index % 1000 == 999 ? -1 - (index / 1000 % 4) : index));
  }
  int right = 0;
  for (int index = 0; index < 5000; ++index) {
    if (index % 1000 != 999 && futures[index].get() == index) ++right;
  }
  CHECK(right == 4995);
  CHECK_THROWS_MATCHES(futures[999].get(), KernelCrashed,
                       Catch::Message("moody: crashed with SIGSEGV (segmentation fault)"));
  CHECK_THROWS_MATCHES(futures[1999].get(), KernelError,
                       Catch::Message("moody: threw std::domain_error: no way"));
  CHECK_THROWS_WITH(futures[2999].get(), Contains("exit status 7"));
  CHECK_THROWS_WITH(futures[3999].get(), Contains("SIGABRT") && Contains("x != -4"));
  CHECK(futures[4999].exception() != nullptr);
  CHECK(futures[0].exception() == nullptr);

  const Status status = client.status();
  CHECK(status.tasks.failed == 5);
  CHECK(status.workers.at(0).compilations == 1);
}

TEST_CASE("a map names each row that failed and keeps the others") {
  Client client;
  std::vector<int> rows(50'000);
  std::iota(rows.begin(), rows.end(), 0);
  rows[0] = -2;
  rows[31'234] = -1;
  rows[31'235] = -2;
  rows[49'999] = -5;
  const auto future = client.map(define_moody(client).options({.timeout = 0.25s}), rows);
  auto [results, errors] = future.partial();
  REQUIRE(errors.size() == 4);
  CHECK_THROWS_AS(std::rethrow_exception(errors.at(31'234)), KernelCrashed);
  CHECK_THROWS_WITH(std::rethrow_exception(errors.at(31'235)), Contains("row 31235: moody: threw"));
  CHECK_THROWS_AS(std::rethrow_exception(errors.at(49'999)), TaskTimeout);
  for (const auto& [row, error] : errors) rows[row] = 0;
  CHECK((results == rows));
  try {
    future.get();
    FAIL("get didn't throw");
  } catch (const KernelError& error) {
    CHECK(error.row() == 0);
  }
}

TEST_CASE("cancelling or dropping a future frees the slot that its task holds") {
  Client client({.slots = 1});
  Held held(client);
  const auto next = client.submit(define_add(client), 1, 2);
  CHECK_FALSE(next.wait_for(10ms));
  SECTION("cancel") {
    CHECK(held.future.cancel());
    CHECK_FALSE(held.future.cancel());
    CHECK_THROWS_AS(held.future.get(), Cancelled);
  }
  SECTION("drop") { held.future = {}; }
  CHECK(next.get() == 3);
}

TEST_CASE("a timeout stops a task and retries rerun a crash") {
  Client client({.slots = 1});
  CHECK_THROWS_WITH(client.submit(define_moody(client).options({.timeout = 50ms}), -5).get(),
                    "moody: was stopped at its timeout of 0.05 s");

  const auto third_time = client.define<long(const char*)>(c_text(R"(
      #include <stdio.h>
      #include <stdlib.h>
      long third_time(const char* path) {
        FILE* tally = fopen(path, "a");
        fputc('x', tally);
        long count = ftell(tally);
        fclose(tally);
        if (count % 3 != 0) abort();
        return count;
      })"));
  const TemporaryFolder folder;
  const std::string tally = folder.path() / "tally";
  CHECK(client.submit(third_time.options({.retries = 2}).options({.priority = 1}), tally).get() ==
        3);
  CHECK_THROWS_AS(client.submit(third_time.options({.retries = 1}), tally).get(), KernelCrashed);
  CHECK_THROWS_AS(client.submit(third_time.options({.retries = -1}), tally), ArgumentError);
  CHECK_THROWS_AS(client.submit(third_time.options({.timeout = 0s}), tally), ArgumentError);
}

TEST_CASE("timing tells compiling from waiting from running") {
  Client client({.slots = 1});
  const auto nap = client.define<int(int)>(
      c_text("int usleep(unsigned); int nap(int ms) { return usleep(1000 * ms); }"));
  const auto first = client.submit(nap, 100);
  const auto second = client.submit(nap, 0);
  CHECK(first.timing().run >= 0.1);
  CHECK(first.timing().submit > 0);
  CHECK(first.timing().worker == "local-1");
  CHECK(second.timing().queued + second.timing().transfer + second.timing().compile >= 0.09);
  CHECK(client.submit(nap, 0).timing().compile == 0);
}

TEST_CASE("futures outlive their client and kernels serve any client") {
  std::optional<Client> client(std::in_place, ClusterOptions{.slots = 2});
  const auto add = define_add(*client);
  const auto finished = client->submit(add, 1, 2);
  finished.wait();
  const Held held(*client);
  client.reset();
  CHECK(finished.get() == 3);
  CHECK_THROWS_AS(held.future.get(), Cancelled);

  Client other;
  CHECK(other.submit(add, 3, 4).get() == 7);
  CHECK(other.submit(other.kernel<long(long, long)>(add.id().substr(0, 8)), 5, 6).get() == 11);
  CHECK_THROWS_AS(other.kernel<long(long, long)>("0123456789"), ArgumentError);
  CHECK_THROWS_AS(Future<int>().get(), Error);
}

TEST_CASE("many threads share one client") {
  Client client({.workers = 2, .slots = 1});
  std::atomic<int> right = 0;
  std::vector<std::jthread> threads;
  for (long thread = 0; thread < 6; ++thread) {
    threads.emplace_back([&, thread] {
      const auto add = define_add(client);
      std::vector<Future<long>> futures;
      for (long index = 0; index < 2000; ++index) {
        futures.push_back(client.submit(add, thread, index));
        if (index % 100 == 0) client.submit(add, 0, 0).cancel();
      }
      long expected = thread;
      for (const long sum : client.gather(futures)) right += sum == expected++ ? 1 : 0;
    });
  }
  threads.clear();
  CHECK(right == 12'000);
  CHECK(client.status().kernels.at(0).uploads == 1);
}

TEST_CASE("a runner that has loaded many kernels is replaced and loses no task", "[slow]") {
  Client client({.slots = 1});
  std::set<int> runners;
  for (int index = 0; index < 300; ++index) {
    const auto kernel = client.define<int()>(c_text(
        "int getpid(void); int pid(void) { return getpid() + " + std::to_string(index) + "; }"));
    runners.insert(client.submit(kernel).get() - index);
  }
  CHECK(runners.size() == 2);
}

TEST_CASE("as_completed gives futures in the order in which they end") {
  Client client({.slots = 2});
  const Held held(client);
  const auto moody = define_moody(client);
  const auto ended = client.submit(moody, 1);
  ended.wait();
  auto completed = as_completed(std::vector{held.future, client.submit(moody, -2), ended});
  auto next = completed.begin();
  for (int count = 0; count < 2; ++count) {
    CHECK((*next).done());
    CHECK(!held.future.done());
    if (count == 1) held.future.cancel();
    ++next;
  }
  CHECK_THROWS_AS((*next).get(), Cancelled);
  CHECK(++next == completed.end());

  auto none = as_completed(std::vector<Future<int>>());
  CHECK(none.begin() == none.end());
}

TEST_CASE("a future has what its task printed, and a map's is in row order and never repeated") {
  Client client({.slots = 2});
  const auto say = client.define<int(int)>(cpp_text(R"(
      #include <cstdio>
      int say(int x) {
        std::printf("%d\n", x);
        if (x == 700) throw x;
        return x;
      })"));
  CHECK(client.submit(say, 7).output() == "7\n");
  CHECK(client.submit(say, 700).output() == "700\n");

  std::vector<int> rows;
  std::string expected;
  for (int row = 0; row < 1000; ++row) {
    rows.push_back(row);
    expected += std::to_string(row) + "\n";
  }
  CHECK(client.map(say, rows).output() == expected);
}
