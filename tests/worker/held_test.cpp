// Tasks that wait for values, and those that follow their inputs in one batch.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::worker;
using namespace std::chrono_literals;
using wire::Outcome;

TEST_CASE("a task is held without a slot or a deadline until all of its values have come") {
  Rig rig;
  rig.submit_graph({{3, {1, 2, 1}}});
  CHECK_FALSE(rig.slots.deadline());
  rig.put(1);
  CHECK(rig.runners[0].batch.empty());
  rig.bring(2);
  CHECK(rig.runners[0].batch == Ids{3});
}

TEST_CASE("a released task joins the back of the queue and its patience starts there") {
  Rig rig;
  rig.submit_graph({{2, {1}}}, Rig::long_ns);
  rig.pass(1h);
  rig.submit(3, 4, Rig::long_ns);
  rig.put(1);
  rig.complete(0);
  CHECK(rig.runners[0].batch == Ids{4});
  rig.inbox.clear();
  rig.pass(std::chrono::nanoseconds(Rig::long_ns) + Slots::queue_patience - 1ms);
  CHECK(rig.inbox.empty());
  rig.pass(1ms);
  CHECK(ids_of(rig.inbox.take_tasks<wire::Returned>()) == Ids{2});
}

TEST_CASE("a small result is kept only if a held task needs it") {
  Rig rig;
  rig.submit(1, 2);
  rig.submit_graph({{3, {2}}});
  rig.complete(0);
  const auto results = rig.inbox.take_results();
  CHECK_FALSE(results.at(0).kept);
  CHECK(results.at(1).kept);
  CHECK(rig.values.find(value(1)) == nullptr);
  REQUIRE(rig.runners[0].batch == Ids{3});
  CHECK(text_of(rig.runners[0].given.inputs.at(0).content.span()) == "result");
}

TEST_CASE("a held task that is cancelled needs nothing and may come again") {
  Rig rig;
  rig.submit(1, 1);
  rig.submit_graph({{2, {1}}});
  rig.cancel(2);
  rig.complete(0);
  CHECK_FALSE(rig.inbox.take_results().at(0).kept);
  rig.put(1);
  CHECK(rig.runners[0].batch == Ids{1});
  rig.submit_graph({{2, {1}}});
  CHECK(rig.runners[0].batch == Ids{2});
}

TEST_CASE("a Cancel in the envelope that releases a task still stops it") {
  Rig rig;
  rig.submit_graph({{2, {1}}});
  rig.values.on_put({value(1)});
  rig.cancel(2);
  CHECK(rig.runners[0].batch.empty());
}

TEST_CASE("a queued task whose value is freed is held again") {
  Rig rig;
  rig.put(1);
  rig.submit(2, 2);
  rig.submit_graph({{3, {1}}});
  rig.free(1);
  rig.complete(0);
  CHECK(rig.runners[0].batch == Ids{2});
  rig.put(1);
  CHECK(rig.runners[0].batch == Ids{3});
}

TEST_CASE("a chain runs in one batch and its other dependants on other slots") {
  Rig rig(2);
  rig.submit_graph({{1, {}}, {2, {1}}, {3, {1, 2}}, {4, {3, 9}}, {5, {1}}});
  REQUIRE(rig.runners[0].batch == Ids{1, 2, 3});
  rig.complete(0);
  const auto results = rig.inbox.take_results();
  CHECK(ids_of(results) == Ids{1, 2, 3});
  CHECK(std::ranges::all_of(results, &wire::ResultRecord::kept));
  CHECK(rig.runners[0].batch == Ids{5});
}

TEST_CASE("a long task has no follower") {
  Rig rig;
  rig.submit_graph({{1, {}}, {2, {1}}}, Rig::long_ns);
  CHECK(rig.runners[0].batch == Ids{1});
}

TEST_CASE("followers that get no small value go on as any dependant would") {
  Rig rig;
  rig.submit_graph({{1, {}}, {2, {1}}, {3, {2}}});
  REQUIRE(rig.runners[0].batch == Ids{1, 2, 3});
  rig.endings[2] = rig.endings[3] = {.skipped = true};

  SECTION("a large one") {
    rig.endings[1] = stored();
    rig.complete(0);
    rig.inbox.take<wire::DepotReport>();
    CHECK(rig.runners[0].batch == Ids{2, 3});
  }
  SECTION("a failure") {
    rig.endings[1] = {Outcome::failure};
    rig.complete(0);
    CHECK(rig.values.held().waiting_for(value(1)) != nullptr);
  }
  SECTION("a crash") {
    rig.reach(0, 0);
    rig.die_and_restart(0);
    CHECK(rig.runners[0].batch.empty());
    CHECK(rig.values.held().waiting_for(value(1)) != nullptr);
  }
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
  CHECK_FALSE(rig.runners[0].killed);
}

TEST_CASE("a chain that is cut by a long link goes on after it") {
  Rig rig;
  rig.submit_graph({{1, {}}, {2, {1}}, {3, {2}}, {4, {3}}});
  rig.reach(0, 1);
  rig.pass(Slots::batch_patience);
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
  rig.pass(1h);
  CHECK(rig.inbox.empty());
  rig.complete(0);
  CHECK(rig.inbox.take_results().at(0).kept);
  CHECK(rig.runners[0].batch == Ids{3, 4});
}

TEST_CASE("a follower's result is never sent without its input's") {
  Rig rig;
  rig.submit_graph({{1, {}}, {2, {1}}, {3, {2}}});
  rig.reach(0, 2);
  rig.cancel(1);
  rig.complete(0);
  CHECK(rig.inbox.empty());
  rig.submit(1, 1);
  CHECK(rig.runners[0].batch == Ids{1, 2, 3});
}
