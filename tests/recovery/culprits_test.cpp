// Tasks that take their workers down, among tasks that don't.
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

constexpr long guilty = 137;
constexpr long count = 2000;

/// `strike(x, signal, tally)` returns x + 1, but for the guilty x it signals its worker.
auto define_strike(Client& client) {
  return client.define<long(long, int, std::string_view)>(marking(R"(
      #include <signal.h>
      long strike(long x, int signal, const char* tally) {
        if (x != 137) return x + 1;
        mark(tally, 0);
        kill(getppid(), signal);
        for (;;) pause();
      })"));
}

void join_four(Rig& rig) {
  for (const char* name : {"a", "b", "c", "d"}) rig.join(name, 2);
}

}  // namespace

TEST_CASE("a task that takes down three workers is stopped and those beside it succeed") {
  const int signal = GENERATE(SIGKILL, SIGSTOP);
  Rig rig(Transport::tcp, signal == SIGSTOP ? short_heartbeats() : Flags());
  join_four(rig);
  const auto strike = define_strike(rig.client).options({.retries = 5});
  const Tally strikes;
  std::vector<Future<long>> futures;
  for (long x = 0; x < count; ++x) {
    futures.push_back(rig.client.submit(strike, x, signal, strikes.path()));
  }
  const auto dependant = rig.client.submit(define_add(rig.client), futures[guilty], 1);

  CHECK_THROWS_AS(result_of(futures[guilty]), KernelCrashed);
  CHECK_THROWS_WITH(futures[guilty].get(), Contains("strike") && Contains("workers"));
  CHECK_THROWS_AS(result_of(dependant), KernelCrashed);
  for (long x = 0; x < count; ++x) {
    if (x != guilty) REQUIRE(result_of(futures[x]) == x + 1);
  }
  // Where silence counts, a false alarm may stand for one of them.
  CHECK((strikes.count() == 3 || (signal == SIGSTOP && strikes.count() < 3)));
  CHECK(eventually([&] { return !rig.client.status().workers.empty(); }));
}

TEST_CASE("a map's row that takes down three workers is named and the others succeed") {
  Rig rig;
  join_four(rig);
  const Tally strikes;
  const auto rows =
      rig.client.map(define_strike(rig.client), ramp(0, count), SIGKILL, strikes.path());
  CHECK_THROWS_AS(result_of(rows), KernelCrashed);

  Partial<Numbers> partial = rows.partial();
  REQUIRE(partial.errors.size() == 1);
  CHECK(partial.errors.begin()->first == guilty);
  partial.results[guilty] = guilty + 1;
  CHECK(is_ramp(partial.results, 1, count));
  CHECK(strikes.count() == 3);
  CHECK(rig.client.status().workers.size() == 1);
}

TEST_CASE("a task isn't blamed for workers that were frozen before it came") {
  Rig rig(Transport::tcp, short_heartbeats());
  const auto add = define_add(rig.client);
  std::vector<Process*> frozen;
  for (const char* name : {"a", "b", "c", "d"}) frozen.push_back(&rig.join(name));
  REQUIRE(eventually([&] {
    return std::ranges::count(rig.client.status().workers, 1U, &Status::Worker::compilations) == 4;
  }));
  for (const Process* worker : frozen) freeze(*worker);
  const auto future = rig.client.submit(add, 1, 2);

  // One by one, so that the task is handed to each that is left.
  for (Process* worker : frozen) {
    const std::size_t before = rig.client.status().workers.size();
    worker->signal(SIGKILL);
    REQUIRE(eventually([&] { return before == 0 || rig.client.status().workers.size() < before; }));
  }
  rig.join("alive");
  CHECK(result_of(future) == 3);
}
