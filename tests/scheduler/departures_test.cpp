// Workers that are lost or that drain: who is blamed, and what is saved.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE("a task that takes down three workers is stopped and its companions are spared") {
  GraphRig rig;
  rig.options.retries = 5;
  rig.add_worker("a");
  rig.teach("a", 1e-5F);
  for (const wire::TaskId task : {1, 2, 3}) rig.submit(task);
  REQUIRE(rig.news("a") == "run 1, run 2, run 3");
  rig.leave("a");

  rig.add_worker("b", 2);
  CHECK(rig.news("b") == "run 1, run 2");
  rig.leave("b");

  rig.add_worker("c", 4);
  CHECK(rig.news("c") == "probe");
  rig.answer_probe("c");
  rig.submit(4);
  CHECK(rig.news("c") == "run 1");
  rig.leave("c");
  CHECK(rig.news("me") == "failure 1");
  CHECK_THAT(rig.last_failure, Contains("3 workers: a, b, c"));

  rig.add_worker("d", 4);
  rig.answer_probe("d");
  rig.finish("d", 2);
  CHECK(rig.news("d") == "probe, run 2, run 3, run 4");
}

TEST_CASE("a lost worker doesn't use up a task's retries") {
  GraphRig rig;
  rig.options.retries = 1;
  rig.add_worker("a");
  rig.submit(1);
  rig.leave("a");
  rig.add_worker("b");
  rig.fail("b", 1, FailureKind::crashed);
  CHECK(rig.news("b") == "run 1, run 1");
}

TEST_CASE("workers that were already frozen or dead convict nobody") {
  GraphRig rig;
  for (const char* name : {"a", "b", "c", "d", "e"}) rig.add_worker(name);
  rig.submit(1);
  rig.leave("a");
  rig.leave("b");
  REQUIRE(rig.news("c") == "probe");
  rig.leave("c");
  // It was sent before the last loss.
  const auto early = rig.core.state().workers.at(rig.peer("d")).last_probe - 1;
  rig.send("d", wire::Done{early});
  CHECK(rig.news("d") == "probe, probe");
  rig.answer_probe("e");
  CHECK(rig.news("e").ends_with("run 1"));
  rig.leave("d");
  rig.finish("e", 1);
  CHECK(rig.news("me") == "value 1");
}

TEST_CASE("a task with a loss isn't starved by a stream of short ones") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1.5e-3F);
  rig.submit(1);
  rig.add_worker("b");
  rig.submit(2);
  REQUIRE(rig.news("b") == "run 2");
  rig.leave("a");
  rig.submit(3);
  CHECK(rig.news("b").empty());
  rig.finish("b", 2);
  CHECK(rig.news("b") == "run 1");
}

TEST_CASE("a piece of a map is handed back at each loss of its worker") {
  GraphRig rig;
  rig.submit_piece(1, 100);
  rig.add_worker("a");
  rig.leave("a");
  CHECK(rig.news("me") == "suspect 1");
  rig.options.losses = 1;
  rig.submit_piece(2, 10);
  rig.add_worker("b");
  rig.leave("b");
  CHECK(rig.news("me") == "suspect 2");
  CHECK(rig.core.status().tasks.failed == 0);
  rig.options.losses = 2;
  rig.submit_piece(3, 1);
  rig.add_worker("c");
  rig.answer_probe("c");
  rig.leave("c");
  CHECK(rig.news("me") == "failure 3");
  CHECK_THAT(rig.last_failure, Contains("among them c"));
}

TEST_CASE("a task that a lost worker only held has a loss if it may have started") {
  GraphRig rig;
  const auto losses_of = [&](wire::TaskId id) {
    for (const auto& [key, lane] : rig.core.state().clients.at(rig.peer("me")).lanes) {
      for (const auto& task : lane.waiting) {
        if (task.id == id) return int{lane.options.losses};
      }
    }
    return -1;
  };
  rig.add_worker("a1");
  rig.add_worker("a2");
  rig.put_large(1);
  rig.submit(2, {1});
  rig.submit(3, {1});
  REQUIRE(rig.news("a1") == "fetch 1 from scheduler, run 2");
  REQUIRE(rig.news("a2") == "run 3");
  rig.at_once([&] {
    rig.leave("a2");
    rig.leave("a1");
  });
  CHECK(losses_of(2) == 1);
  CHECK(losses_of(3) == 0);
}

TEST_CASE("a task that was sent ahead is blamed too and isn't sent ahead again") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1e-5F);
  rig.submit(1);
  rig.submit(2, {1});
  REQUIRE(rig.news("a") == "run 1, run 2");
  rig.leave("a");
  rig.add_worker("b");
  CHECK(rig.news("b") == "run 1");
  rig.finish("b", 1);
  rig.leave("b");
  rig.add_worker("c");
  rig.answer_probe("c");
  rig.leave("c");
  CHECK(rig.news("me") == "value 1, failure 2");
}

TEST_CASE("workers that leave on purpose are held against nobody") {
  GraphRig rig;
  const bool drains = GENERATE(false, true);
  rig.submit(1);
  for (const char* name : {"a", "b", "c", "d"}) {
    rig.add_worker(name);
    CHECK(rig.news(name) == "run 1");
    drains ? rig.send(name, wire::Drain{}) : rig.send(name, wire::Goodbye{});
    rig.leave(name);
  }
  CHECK(rig.news("me").empty());
}

TEST_CASE("a draining worker hands over the values that only it has") {
  GraphRig rig;
  rig.add_worker("a");
  rig.put_large(1);
  rig.submit(2, {1});
  rig.moved("a", 1);
  rig.store("a", 2);
  rig.submit(3);
  rig.news("a");
  rig.send("a", wire::Drain{});
  CHECK(rig.news("a") == "push 2");
  CHECK(rig.core.status().workers.empty());
  CHECK(rig.core.state().slots == 0);
  rig.add_worker("b");
  CHECK(rig.news("b") == "run 3");

  SECTION("which stay on the shelf") {
    rig.pushed(2);
    CHECK(rig.news("a") == "goodbye");
    rig.leave("a");
    rig.get(2);
    CHECK(rig.news("me") == "stored 2, fetch 2 from scheduler");
  }
  SECTION("unless they are freed meanwhile") {
    rig.free(2);
    CHECK(rig.news("a").ends_with("goodbye"));
  }
  SECTION("or can't be sent") {
    rig.moved("a", 2, "no route");
    rig.moved("a", 2, "no route");
    CHECK(rig.news("a") == "push 2, goodbye");
    rig.get(2);
    CHECK(rig.news("me") == "stored 2, want 2");
  }
  SECTION("or it dies") {
    rig.leave("a");
    rig.get(2);
    CHECK(rig.news("me") == "stored 2, want 2");
  }
}

TEST_CASE("of two holders that drain the second hands the value over") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_worker("b");
  rig.submit(1);
  for (const wire::TaskId task : {2, 3}) rig.submit(task, {1});
  rig.store("a", 1);
  rig.moved("b", 1);
  rig.send("a", wire::Drain{});
  rig.send("b", wire::Drain{});
  CHECK(rig.news("a") == "run 1, run 2, goodbye");
  CHECK(rig.news("b").ends_with("push 1"));
}

TEST_CASE("a draining worker keeps stored remnants for a client that has yet to resume") {
  GraphRig rig;
  rig.leave("me");
  rig.return_worker("a", {1});
  rig.send("a", wire::Drain{});
  rig.add_client("me");
  rig.hold(1);
  rig.pushed(1);
  CHECK(rig.news("a") == "push 1, goodbye");
}
