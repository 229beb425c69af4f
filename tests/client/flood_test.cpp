// Long runs of submits, whose tasks gather before they leave.
#include "client/flood.hpp"

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/waiting.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using detail::Flood;

TEST_CASE("tasks gather only in a flood, which a wait for a result ends") {
  Flood flood;
  const Time now = Time() + std::chrono::hours(1);
  for (std::size_t task = 1; task < Flood::least_tasks; ++task) {
    flood.on_submit();
    REQUIRE_FALSE(flood.hold(now));
  }
  flood.on_submit();
  CHECK(flood.hold(now) == now + Flood::pace);
  CHECK_FALSE(flood.hold(now + Flood::pace));
  CHECK(flood.hold(now + Flood::pace));
  flood.end();
  CHECK_FALSE(flood.hold(now + Flood::pace));
}

TEST_CASE("the last tasks of a flood run though nobody waits for them") {
  Client client({.slots = 1});
  const auto add = define_add(client);
  std::vector<Future<long>> futures;
  for (int round = 0; round < 5; ++round) {
    for (std::size_t task = 0; task < 2 * Flood::least_tasks; ++task) {
      futures.push_back(client.submit(add, round, 1));
    }
    REQUIRE(eventually([&] { return futures.back().done(); }));
    CHECK(futures.back().get() == round + 1);
  }
}
