// How large values move, and what happens when they can't.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE("a large put works before any worker has joined and outlives them all") {
  GraphRig rig;
  SECTION("its bytes come last") { rig.put_large(1); }
  SECTION("its bytes come first") {
    rig.pushed(1);
    rig.announce_large(1);
  }
  rig.submit(2, {1});
  rig.add_worker("a");
  rig.moved("a", 1);
  rig.leave("a");
  rig.add_worker("b");
  CHECK(rig.news("b") == "fetch 1 from scheduler, run 2");
  CHECK(rig.core.status().values.memory_bytes == 1);
}

TEST_CASE("a put whose bytes come after its Free leaves nothing") {
  GraphRig rig;
  rig.announce_large(1);
  rig.free(1);
  rig.pushed(1);
  CHECK(rig.storage.shelf.empty());
}

TEST_CASE("bytes that no Put follows are dropped and are asked for again if one does") {
  GraphRig rig;
  rig.pushed(1);
  rig.wait(wire::remnant_patience);
  CHECK(rig.storage.shelf.empty());
  rig.announce_large(1);
  rig.submit(2, {1});
  CHECK(rig.news("me") == "want 1");
  rig.put_large(1);
  rig.add_worker("a");
  CHECK(rig.news("a") == "fetch 1 from scheduler, run 2");
}

TEST_CASE("bytes that were dropped before the news of them came don't count as there") {
  GraphRig rig;
  rig.announce_large(1);
  rig.storage.shelf.insert(rig.value(1));
  rig.add_client("me");
  rig.core.on_pushed(rig.value(1), GraphRig::large_bytes, rig.now);
  rig.add_worker("a");
  rig.submit(2, {1});
  rig.announce_large(1);
  CHECK(rig.news("a").empty());
  rig.pushed(1);
  CHECK(rig.news("a") == "fetch 1 from scheduler, run 2");
}

TEST_CASE("a put that can't be pushed is asked for again until its client gives up") {
  GraphRig rig;
  rig.announce_large(1);
  rig.submit(2, {1});
  rig.moved("me", 1, "no memory");
  CHECK(rig.news("me") == "want 1");
  CHECK_THAT(rig.last_loss, Contains("no memory"));
  rig.cancel(1);
  CHECK(rig.news("me") == "inherited 2 from 1");
}

TEST_CASE("a value crosses to each host once") {
  GraphRig rig;
  for (const char* name : {"a1", "a2", "h"}) rig.add_worker(name);
  rig.put_large(1);
  for (const wire::TaskId task : {2, 3, 4}) rig.submit(task, {1});
  CHECK(rig.news("a1") == "fetch 1 from scheduler, run 2");
  CHECK(rig.news("a2") == "run 3");
  CHECK(rig.news("h") == "fetch 1 from scheduler, run 4");
  rig.moved("h", 1);
  CHECK(rig.news("a2").empty());
  rig.moved("a1", 1);
  CHECK(rig.news("a2") == "fetch 1 from a1");
}

TEST_CASE("a value wanted everywhere leaves the scheduler once and spreads as a tree") {
  GraphRig rig;
  std::vector<std::string> workers;
  for (char name = 'A'; name <= 'Z'; ++name) rig.add_worker(workers.emplace_back(1, name));
  rig.put_large(1);
  for (wire::TaskId task = 2; task < 1002; ++task) rig.submit(task, {1});
  std::vector<std::size_t> rounds;
  std::size_t from_scheduler = 0;
  do {
    std::vector<std::string> fetching;
    for (const auto& worker : workers) {
      const std::string news = rig.news(worker);
      if (news.starts_with("fetch 1")) fetching.push_back(worker);
      if (news.starts_with("fetch 1 from scheduler")) ++from_scheduler;
    }
    rig.at_once([&] {
      for (const auto& worker : fetching) rig.moved(worker, 1);
    });
    rounds.push_back(fetching.size());
  } while (rounds.back() > 0);
  CHECK(rounds == std::vector<std::size_t>{1, 2, 6, 17, 0});
  CHECK(from_scheduler == 1);
  CHECK(rig.core.status().tasks.running == 26);
}

TEST_CASE("a client fetches a result from its holder even while that is busy sending") {
  GraphRig rig;
  for (const char* name : {"a", "b", "c"}) rig.add_worker(name);
  rig.submit(1);
  for (wire::TaskId task = 2; task < 9; ++task) rig.submit(task, {1});
  rig.store("a", 1);
  REQUIRE_THAT(rig.news("b"), Contains("fetch 1 from a"));
  REQUIRE_THAT(rig.news("c"), Contains("fetch 1 from a"));
  rig.get(1);
  CHECK(rig.news("me") == "stored 1, fetch 1 from a");
}

TEST_CASE("without a route a value goes through the scheduler which then drops it") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.store("a", 1);
  rig.get(1);
  rig.news("me");
  rig.moved("me", 1, "no route");
  CHECK(rig.news("a") == "run 1, push 1");
  SECTION("and arrives") {
    rig.pushed(1);
    CHECK(rig.news("me") == "fetch 1 from scheduler");
    rig.moved("me", 1);
  }
  SECTION("unless the push fails twice") {
    rig.moved("a", 1, "no memory");
    CHECK(rig.news("a") == "push 1");
    rig.moved("a", 1, "no memory");
    CHECK(rig.news("me") == "lost 1");
    CHECK_THAT(rig.last_failure, Contains("worker a") && Contains("no memory"));
  }
  SECTION("unless it is freed meanwhile") {
    rig.free(1);
    rig.pushed(1);
  }
  CHECK(rig.storage.shelf.empty());
}

TEST_CASE("a task fails if its worker can't fetch even from the scheduler") {
  GraphRig rig;
  rig.add_worker("a");
  rig.put_large(1);
  rig.submit(2, {1});
  rig.moved("a", 1, "no memory");
  rig.moved("a", 1, "no memory");
  CHECK(rig.news("a") == "fetch 1 from scheduler, run 2, fetch 1 from scheduler, cancel 2");
  CHECK(rig.news("me") == "failure 2");
  CHECK_THAT(rig.last_failure, Contains("worker a") && Contains("no memory"));
}

TEST_CASE("a source that dies midway is replaced") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_worker("b");
  rig.submit(1);
  for (const wire::TaskId task : {2, 3}) rig.submit(task, {1});
  rig.store("a", 1);
  rig.moved("b", 1);
  rig.get(1);
  REQUIRE(rig.news("me") == "stored 1, fetch 1 from a");
  rig.leave("a");
  SECTION("when the fetch fails") { rig.moved("me", 1, "connection reset"); }
  SECTION("or soon if it is frozen") {}
  rig.wait(std::chrono::seconds(1));
  CHECK(rig.news("me") == "fetch 1 from b");
}

TEST_CASE("a fetch from a frozen worker with the only copy is called off") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_worker("b");
  rig.submit(1);
  for (const wire::TaskId task : {2, 3}) rig.submit(task, {1});
  rig.store("a", 1);
  REQUIRE(rig.news("b") == "fetch 1 from a, run 3");
  rig.leave("a");
  rig.wait(std::chrono::seconds(1));
  CHECK(rig.news("me") == "stored 1, want 1");
  CHECK_THAT(rig.news("b"), Contains("cancel 3") && Contains("free 1"));
}

TEST_CASE("the status has what each worker last reported of its values") {
  GraphRig rig;
  rig.add_worker("a");
  rig.send("a", wire::DepotReport{{1, 2, 3, 4}});
  const Status::Values values = rig.core.status().workers.at(0).values;
  CHECK(std::array{values.memory_bytes, values.spilled_bytes, values.sent_bytes,
                   values.received_bytes} == std::array<std::uint64_t, 4>{1, 2, 3, 4});
}
