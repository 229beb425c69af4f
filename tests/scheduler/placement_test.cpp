// Where and in what order the tasks of a graph run.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE("a chain on a large array stays at one worker while others idle") {
  GraphRig rig;
  for (const char* name : {"a", "b", "c"}) rig.add_worker(name);
  rig.submit(1);
  for (wire::TaskId task = 2; task <= 20; ++task) rig.submit(task, {task - 1});
  for (wire::TaskId task = 1; task <= 20; ++task) {
    rig.now += std::chrono::seconds(1);
    rig.store("a", task);
  }
  CHECK(rig.core.status().workers.at(0).tasks_done == 20);
  CHECK((rig.news("b") + rig.news("c")).empty());
}

TEST_CASE("a task goes to the worker with most of its input") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_worker("b", 2);
  for (const wire::TaskId task : {1, 2, 3}) rig.submit(task);
  rig.store("a", 1);
  rig.store("b", 2);
  rig.store("b", 3);
  rig.submit(4, {1, 2, 3});
  CHECK(rig.news("b") == "run 2, run 3, fetch 1 from a, run 4");
}

TEST_CASE("a task waits for a busy holder no longer than moving its input would take") {
  GraphRig rig;
  rig.add_worker("a");
  rig.run_s = 0;
  rig.submit(1);
  rig.store("a", 1);
  // Teaches it that the kernel takes about 20 ms, a fifth of the transfer.
  rig.run_s = 0.02F;
  for (wire::TaskId task = 2; task < 40; ++task) {
    rig.submit(task);
    rig.finish("a", task);
  }
  rig.submit(40);
  rig.add_worker("b");
  rig.submit(41, {1});
  CHECK(rig.news("b").empty());
  REQUIRE(rig.core.wake_time() == rig.now + std::chrono::milliseconds(100));
  rig.now = *rig.core.wake_time();
  rig.settle();
  CHECK(rig.news("b") == "fetch 1 from a, run 41");
  CHECK(!rig.core.state().wake_time);
}

TEST_CASE("many short tasks on a value that one worker has use the others too") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1e-6F);
  rig.put_large(1);
  rig.submit(2, {1});
  rig.moved("a", 1);
  rig.finish("a", 2);
  rig.add_worker("b");
  rig.at_once([&] {
    for (wire::TaskId task = 3; task < 1003; ++task) rig.submit(task, {1});
  });
  CHECK(rig.news("b").starts_with("fetch 1 from a, run"));
}

TEST_CASE("a slot runs other tasks while a transfer is under way") {
  GraphRig rig;
  rig.put_large(1);
  rig.submit(2, {1});
  rig.submit(3, {1});
  rig.submit(4);
  rig.add_worker("a");
  CHECK(rig.news("a") == "fetch 1 from scheduler, run 2, run 4");
  CHECK(rig.core.status().tasks.running == 1);
}

TEST_CASE("producers submitted ahead of their consumers don't outrun them") {
  GraphRig rig;
  for (wire::TaskId task = 1; task <= 200; ++task) rig.submit(task);
  for (wire::TaskId task = 1; task <= 100; ++task) rig.submit(200 + task, {task, 100 + task});
  rig.add_worker("a");
  for (wire::TaskId task = 1; task <= 100; ++task) {
    for (const wire::TaskId next : {task, 100 + task, 200 + task}) {
      REQUIRE(rig.news("a") == "run " + std::to_string(next));
      rig.store("a", next);
    }
  }
}

TEST_CASE("producers wait while their consumers are backed up behind transfers") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_worker("b");
  for (wire::TaskId task = 1; task < 300; task += 3) {
    rig.submit(task);
    rig.submit(task + 1);
    rig.submit(task + 2, {task, task + 1});
  }
  // No transfer ever ends.
  for (int round = 0; round < 50; ++round) {
    rig.now += std::chrono::seconds(1);
    std::vector<std::pair<std::string, wire::TaskId>> running;
    for (const auto& [peer, worker] : rig.core.state().workers) {
      for (const auto& task : worker.tasks) running.emplace_back(worker.hello.name, task.id);
    }
    for (const auto& [worker, task] : running) rig.store(worker, task);
  }
  CHECK(rig.core.status().tasks.done < 20);
}

TEST_CASE("a higher priority goes before a task whose input has just ended") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.submit(2, {1});
  rig.options.priority = 1;
  rig.submit(3);
  rig.finish("a", 1);
  CHECK(rig.news("a") == "run 1, run 3");
}

TEST_CASE("short dependants go ahead to the worker that makes their input") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1e-6F);
  rig.options.retries = 1;
  rig.submit(1);
  rig.submit(2, {1});
  rig.submit(3, {2});
  REQUIRE(rig.news("a") == "run 1, run 2, run 3");
  SECTION("which keeps it") {
    rig.finish("a", 1, true);
    rig.finish("a", 2, true);
    rig.finish("a", 3);
    CHECK(rig.news("a") == "free 1, free 2");
  }
  SECTION("or is sent it if it ended first") {
    rig.finish("a", 1);
    CHECK(rig.news("a") == "put 1");
  }
  SECTION("and come back if it is returned") {
    rig.submit(4);
    rig.add_worker("b");
    rig.hand_back("a", 1);
    CHECK(rig.news("a") == "run 4, cancel 2, cancel 3");
    CHECK(rig.news("b") == "run 1, run 2, run 3");
  }
  SECTION("or retried") {
    rig.fail("a", 1, FailureKind::crashed);
    CHECK(rig.news("a") == "cancel 2, cancel 3, run 1, run 2, run 3");
  }
  SECTION("or fails") {
    rig.fail("a", 1);
    CHECK(rig.news("a") == "cancel 2, cancel 3");
  }
  SECTION("or is cancelled") {
    rig.cancel(1);
    CHECK(rig.news("a") == "cancel 1, cancel 2, cancel 3");
  }
}

TEST_CASE("a fan-out doesn't go ahead whole") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1e-6F);
  rig.submit(1);
  for (wire::TaskId task = 2; task < 100; ++task) rig.submit(task, {1});
  CHECK(rig.news("a") == "run 1, run 2, run 3, run 4, run 5");
}

TEST_CASE("a long chain goes ahead a bounded way and leaves room for another client") {
  GraphRig rig;
  rig.add_worker("a");
  rig.teach("a", 1e-6F);
  rig.at_once([&] {
    rig.submit(1);
    for (wire::TaskId task = 2; task <= 5000; ++task) rig.submit(task, {task - 1});
  });
  CHECK(rig.news("a").ends_with("run 2049"));
  rig.finish("a", 1, true);
  CHECK(rig.news("a") == "run 2050");
  rig.add_client("you");
  rig.client = "you";
  rig.submit(7);
  CHECK(rig.news("a") == "run 7");
}
