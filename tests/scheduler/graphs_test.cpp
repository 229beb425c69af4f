// Tasks that name values, and how long those values last.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE("a task waits for its input without a slot and gets it through the scheduler") {
  GraphRig rig;
  rig.add_worker("a", 2);
  rig.submit(1);
  rig.submit(2, {1, 1});
  CHECK(rig.news("a") == "run 1");
  CHECK(rig.core.status().tasks.waiting == 1);
  CHECK(rig.core.status().tasks.running == 1);
  rig.finish("a", 1);
  CHECK(rig.news("a") == "put 1, run 2");
  rig.finish("a", 2);
  CHECK(rig.news("a") == "free 1");
  CHECK(rig.news("me") == "value 1, value 2");
  CHECK(rig.is_empty());
}

TEST_CASE("a small put reaches each worker once and lasts until it is freed and read") {
  GraphRig rig;
  rig.put_small(1);
  for (const wire::TaskId task : {2, 3, 4}) rig.submit(task, {1});
  rig.add_worker("a", 2);
  rig.add_worker("b");
  rig.free(1);
  CHECK(rig.news("a") == "put 1, run 2, run 3");
  CHECK(rig.news("b") == "put 1, run 4");
  rig.finish("a", 2);
  rig.finish("a", 3);
  CHECK(rig.news("a").empty());
  rig.finish("b", 4);
  CHECK(rig.news("a") == "free 1");
  CHECK(rig.news("b") == "free 1");
  CHECK(rig.is_empty());
}

TEST_CASE("the client is asked once for a result that crossed its dependants") {
  GraphRig rig;
  rig.add_worker("a", 2);
  rig.submit(2, {1});
  rig.submit(3, {1});
  CHECK(rig.news("me") == "want 1");
  SECTION("and puts it") {
    rig.put_small(1);
    CHECK(rig.news("a") == "put 1, run 2, run 3");
  }
  SECTION("and has none") {
    rig.cancel(1);
    CHECK(rig.news("me") == "inherited 2 from 1, inherited 3 from 1");
    CHECK(rig.is_empty());
  }
}

TEST_CASE("a failed or cancelled input ends its dependants after it and each only once") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.submit(2, {1});
  rig.submit(3, {1, 2});
  rig.submit(4, {3});
  const std::string dependants = "inherited 2 from 1, inherited 3 from 1, inherited 4 from 3";
  SECTION("failed") {
    rig.free(1);
    rig.fail("a", 1);
    CHECK(rig.news("me") == "failure 1, " + dependants);
  }
  SECTION("cancelled") {
    rig.cancel(1);
    CHECK(rig.news("me") == dependants);
  }
  SECTION("cancelled as it ended") {
    rig.store("a", 1);
    rig.cancel(1);
    CHECK(rig.news("me") == "stored 1, " + dependants);
    CHECK(rig.news("a") == "run 1, run 2, cancel 2, free 1");
  }
  CHECK(rig.is_empty());
}

TEST_CASE("a freed task runs only while another needs it") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.submit(2, {1});
  rig.free(1);
  SECTION("a tiny result still goes to the client") {
    rig.finish("a", 1);
    rig.finish("a", 2);
    CHECK(rig.news("me") == "value 1, value 2");
  }
  SECTION("no other does") {
    rig.small_result = std::string(257, 'x');
    rig.finish("a", 1);
    rig.finish("a", 2);
    CHECK(rig.news("me") == "unwanted 1, value 2");
  }
  SECTION("it is cancelled with its last dependant") {
    rig.cancel(2);
    CHECK(rig.news("me") == "unwanted 1");
    CHECK(rig.news("a") == "run 1, cancel 1");
  }
  CHECK(rig.is_empty());
}

TEST_CASE("a large result that crosses its task's end is freed at its worker") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  SECTION("cancelled") { rig.cancel(1); }
  SECTION("its client left") { rig.leave("me"); }
  rig.store("a", 1);
  CHECK(rig.news("a") == "run 1, cancel 1, free 1");
}

TEST_CASE("a client's values go with it from workers and from the shelf") {
  GraphRig rig;
  rig.add_worker("a");
  rig.put_large(1);
  rig.submit(2, {1});
  rig.news("a");
  rig.leave("me");
  CHECK(rig.news("a") == "cancel 2, free 1, probe");
  CHECK(rig.storage.shelf.empty());
}

TEST_CASE("a malformed reference or value ends its client") {
  GraphRig rig;
  rig.submit(1);
  SECTION("itself") { CHECK_THROWS_WITH(rig.submit(2, {1, 2}), Contains("names itself")); }
  SECTION("a later task") { CHECK_THROWS_WITH(rig.submit(0, {1}), Contains("a later one")); }
  SECTION("a put under a task's ID") { CHECK_THROWS_WITH(rig.put_small(1), Contains("one ID")); }
  SECTION("a task under a put's ID") {
    rig.put_small(2);
    CHECK_THROWS_WITH(rig.submit(2), Contains("one ID"));
  }
  SECTION("a put that is cut short") {
    CHECK_THROWS_WITH(rig.send("me", wire::Put{rig.value(2), 9, Bytes::copy_of(bytes_of("x"))}),
                      Contains("impossible size"));
  }
  rig.leave("me");
  CHECK(rig.core.status().tasks.waiting == 0);
}

TEST_CASE("a chain too deep for recursion ends from either end") {
  constexpr wire::TaskId last = 200'000;
  GraphRig rig;
  rig.checks_each_step = false;
  rig.at_once([&] {
    rig.submit(1);
    for (wire::TaskId task = 2; task <= last; ++task) rig.submit(task, {task - 1});
  });
  REQUIRE(rig.core.status().tasks.waiting == last);
  SECTION("its head is cancelled") {
    rig.cancel(1);
    CHECK(rig.news("me").ends_with("inherited 200000 from 199999"));
  }
  SECTION("its tail is dropped") {
    for (wire::TaskId task = 1; task <= last; ++task) rig.free(task);
    CHECK(rig.news("me").ends_with("unwanted 2, unwanted 1"));
  }
  CHECK(rig.is_empty());
}

TEST_CASE("a fan a hundred thousand wide opens in order and closes") {
  constexpr wire::TaskId last = 100'001;
  GraphRig rig;
  rig.checks_each_step = false;
  rig.add_worker("a");
  Ids middle;
  rig.submit(1);
  for (wire::TaskId task = 2; task <= last; ++task) rig.submit(middle.emplace_back(task), {1});
  rig.submit(last + 1, middle);
  rig.store("a", 1);
  rig.free(1);
  CHECK(rig.news("a") == "run 1, run 2");
  for (wire::TaskId task = 2; task <= last + 1; ++task) rig.finish("a", task);
  CHECK(rig.core.status().tasks.done == last + 1);
  CHECK(rig.is_empty());
}

TEST_CASE("a plain task takes under 200 bytes at the scheduler") {
  STATIC_REQUIRE(sizeof(std::optional<scheduler::Task>) < 200);
}
