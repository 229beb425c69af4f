// Long runs of submits, whose tasks gather before they leave.
#include "client/flood.hpp"

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/waiting.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using detail::Flood;

namespace {

/// Submits so many tasks with `gap` between them, and returns how many of them had to wait.
int held_of(Flood& flood, Time& now, std::int64_t tasks, Clock::duration gap) {
  int held = 0;
  for (; tasks > 0; --tasks) {
    flood.on_submit();
    held += flood.hold(now += gap) ? 1 : 0;
  }
  return held;
}

}  // namespace

TEST_CASE("tasks gather only in a flood, which ends with a wait or when they come slowly") {
  using namespace std::chrono_literals;
  Flood flood;
  Time now;
  CHECK(held_of(flood, now, 5000, 300us) == 0);
  CHECK(held_of(flood, now, Flood::least_tasks - 1, 1us) == 0);
  CHECK(held_of(flood, now, 8000, 1us) == 7998);
  SECTION("a wait") { flood.end(); }
  SECTION("a pause") { flood.hold(now += 1s); }
  SECTION("a trickle") { held_of(flood, now, 4, 1ms); }
  CHECK(held_of(flood, now, 100, 1us) == 0);
}

TEST_CASE("the last tasks of a flood run though nobody waits for them") {
  Client client({.slots = 1});
  const auto add = define_add(client);
  std::vector<Future<long>> futures;
  for (int round = 0; round < 5; ++round) {
    for (std::int64_t task = 0; task < 2 * Flood::least_tasks; ++task) {
      futures.push_back(client.submit(add, round, 1));
    }
    REQUIRE(eventually([&] { return futures.back().done(); }));
    CHECK(futures.back().get() == round + 1);
  }
}
