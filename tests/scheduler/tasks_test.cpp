// Which tasks the scheduler sends where, and how each of them ends.
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

/// One client, and one worker with one slot that has the client's kernel ready.
struct Ready : SchedulerRig {
  explicit Ready(scheduler::Limits limits = {}) : SchedulerRig(limits) { answer(worker); }

  std::vector<wire::TaskRecord> sent() { return inbox(worker).take_tasks(); }

  PeerId worker = add_worker();
  PeerId client = add_client();
  KernelRef kernel = define(client, "k");
};

}  // namespace

TEST_CASE("a worker's queue is sized by the measured length of tasks") {
  const auto [run_s, queued] =
      GENERATE(table<float, std::size_t>({{1.0F, 1}, {3e-3F, 2}, {101e-6F, 40}, {1e-8F, 3969}}));
  Ready rig;
  rig.define(rig.add_client(), "k");
  rig.teach(rig.worker, rig.client, rig.kernel, run_s);
  rig.submit(rig.client, rig.kernel, 1, 10'000);
  CHECK(rig.sent().size() == queued);
}

TEST_CASE("calls that broadcast are measured apart and one long one shortens their queue") {
  Ready rig;
  wire::TaskId next = 1;
  const auto submit = [&](int count) {
    for (; count > 0; --count) {
      rig.send(rig.client,
               envelope_with(wire::Tasks{Ready::id_of(rig.client), rig.kernel},
                             wire::TaskRecord{.task = next++, .rows = wire::broadcast_rows}));
    }
    return rig.sent();
  };
  rig.teach(rig.worker, rig.client, rig.kernel, 1e-8F);
  const auto first = submit(3);
  REQUIRE(first.size() == 1);
  CHECK(first[0].rows == wire::broadcast_rows);
  rig.finish(rig.worker, rig.client, first[0], 1e-6F);
  const auto rest = rig.sent();
  REQUIRE(rest.size() == 2);
  rig.finish(rig.worker, rig.client, rest[0], 1e-6F);
  rig.finish(rig.worker, rig.client, rest[1], 1);
  CHECK(submit(3).size() == 1);
}

TEST_CASE("tasks of unknown length go one to a slot and idle workers come first") {
  Ready rig;
  const auto other = rig.add_worker(2);
  rig.answer(other);
  CHECK(rig.slots_told == 3);
  rig.submit(rig.client, rig.kernel, 1, 10);
  CHECK(ids_of(rig.sent()) == Ids{1});
  CHECK(ids_of(rig.inbox(other).take_tasks()) == Ids{2, 3});
  CHECK(rig.core.status().tasks.running == 3);
  CHECK(rig.core.status().tasks.waiting == 7);
}

TEST_CASE("the tasks of a worker that leaves run elsewhere in order and each ends once") {
  Ready rig;
  rig.teach(rig.worker, rig.client, rig.kernel, 1e-3F);
  rig.submit(rig.client, rig.kernel, 1, 3);
  REQUIRE(rig.sent().size() == 3);
  rig.send(rig.worker, envelope_with(wire::Goodbye{}));

  const auto other = rig.add_worker();
  rig.answer(other);
  const auto again = rig.inbox(other).take_tasks();
  REQUIRE(ids_of(again) == Ids{1, 2, 3});
  rig.finish(other, rig.client,
             {.task = 1, .attempt = static_cast<std::uint16_t>(again[0].attempt + 1)});
  CHECK(rig.inbox(rig.client).empty());
  rig.finish(other, rig.client, again[0]);
  rig.finish(other, rig.client, again[0]);
  CHECK(ids_of(rig.inbox(rig.client).take_results()) == Ids{1});
}

TEST_CASE("tasks that a stalled worker hands back go to others and not to it") {
  Ready rig;
  rig.teach(rig.worker, rig.client, rig.kernel, 1e-4F);
  rig.submit(rig.client, rig.kernel, 1, 3);
  const auto sent = rig.sent();
  REQUIRE(sent.size() == 3);
  rig.send(rig.worker, envelope_with(wire::Returned{Ready::id_of(rig.client)}, sent[1], sent[2]));
  CHECK(rig.inbox(rig.worker).empty());

  const auto other = rig.add_worker();
  rig.answer(other);
  CHECK(ids_of(rig.inbox(other).take_tasks()) == Ids{2, 3});
}

TEST_CASE("a higher priority goes first and equal ones keep their order") {
  Ready rig;
  rig.submit(rig.client, rig.kernel, 1, 3);
  rig.submit(rig.client, rig.kernel, 4, 4, {.priority = -1});
  rig.submit(rig.client, rig.kernel, 5, 5, {.priority = 2});
  Ids order;
  while (!rig.inbox(rig.worker).empty()) {
    const auto task = rig.sent().at(0);
    order.push_back(task.task);
    rig.finish(rig.worker, rig.client, task);
  }
  CHECK(order == Ids{1, 5, 2, 3, 4});
}

TEST_CASE("a second client doesn't wait behind the first one's backlog") {
  Ready rig;
  rig.submit(rig.client, rig.kernel, 1, 1000);
  auto running = rig.sent().at(0);
  const auto second = rig.add_client();
  rig.submit(second, rig.define(second, "k"), 5000, 5000);
  Ids order;
  while (running.task != 5000 && order.size() < 5) {
    order.push_back(running.task);
    rig.finish(rig.worker, rig.client, running);
    running = rig.sent().at(0);
  }
  CHECK(order.size() <= 2);
}

TEST_CASE("a congested client's tasks wait until it reads again") {
  Ready rig;
  rig.core.on_congestion(rig.client, true);
  rig.submit(rig.client, rig.kernel, 1, 1);
  CHECK(rig.inbox(rig.worker).empty());
  rig.core.on_congestion(rig.client, false);
  rig.settle();
  CHECK(rig.sent().size() == 1);
}

TEST_CASE("cancelled tasks and those of a client that left are withdrawn") {
  Ready rig;
  rig.submit(rig.client, rig.kernel, 1, 2);
  const auto running = rig.sent().at(0);
  SECTION("cancelled") {
    rig.send(rig.client, envelope_with(wire::Cancel{}, wire::TaskId{1}, wire::TaskId{2}));
  }
  SECTION("client left") { rig.disconnect(rig.client); }

  CHECK(rig.inbox(rig.worker).take_cancels() == Ids{1});
  rig.finish(rig.worker, rig.client, running);
  CHECK(rig.inbox(rig.worker).empty());
  CHECK(rig.inbox(rig.client).empty());
  CHECK(rig.core.status().tasks.waiting == 0);
}

TEST_CASE("retries cover crashes and nothing else") {
  const auto [kind, runs] =
      GENERATE(table<FailureKind, int>({{FailureKind::crashed, 3}, {FailureKind::kernel, 1}}));
  Ready rig;
  rig.submit(rig.client, rig.kernel, 1, 1, {.retries = 2});
  int count = 0;
  for (; !rig.inbox(rig.worker).empty(); ++count) {
    rig.finish(rig.worker, rig.client, rig.sent().at(0), 1, Failure{kind, "oops"});
  }
  CHECK(count == runs);
  CHECK(rig.inbox(rig.client).take_results().size() == 1);
  CHECK(rig.core.status().tasks.failed == 1);
}

TEST_CASE("a client that breaks the protocol is dropped and leaves nothing behind") {
  Ready rig({.window_bytes = 3 * wire::window_cost_bytes(8)});
  rig.submit(rig.client, rig.kernel, 1, 2);
  SECTION("past its window") {
    CHECK_THROWS_AS(rig.submit(rig.client, rig.kernel, 3, 4), LimitError);
  }
  SECTION("an ID used twice") {
    CHECK_THROWS_WITH(rig.submit(rig.client, rig.kernel, 2, 2, {.priority = 1}),
                      Contains("one ID"));
  }
  SECTION("an unknown kernel") {
    CHECK_THROWS_WITH(rig.submit(rig.client, wire::KernelRef{9}, 3, 3), Contains("unknown kernel"));
  }
  SECTION("a worker's message") {
    CHECK_THROWS_WITH(rig.send(rig.client, envelope_with(wire::Results{})),
                      Contains("not expected"));
  }
  rig.disconnect(rig.client);
  CHECK(rig.core.state().ready_clients.empty());
  CHECK(rig.core.status().tasks.running == 0);
}

TEST_CASE("a task with threads takes that many slots of one worker and isn't starved") {
  Ready rig;
  const auto wide = rig.add_worker(3);
  rig.answer(wide);
  rig.submit(rig.client, rig.kernel, 1, 3);
  const auto first = rig.sent();
  const auto others = rig.inbox(wide).take_tasks();
  REQUIRE(ids_of(others) == Ids{2, 3});

  rig.submit(rig.client, rig.kernel, 4, 4, {.threads = 3});
  rig.submit(rig.client, rig.kernel, 5, 6);
  rig.finish(wide, rig.client, others[0]);
  CHECK(rig.inbox(wide).empty());
  rig.finish(rig.worker, rig.client, first.at(0));
  CHECK(ids_of(rig.sent()) == Ids{5});
  rig.finish(wide, rig.client, others[1]);
  CHECK(ids_of(rig.inbox(wide).take_tasks()) == Ids{4});
}

TEST_CASE("a task with more threads than any worker has slots fails") {
  Ready rig;
  rig.submit(rig.client, rig.kernel, 1, 1, {.threads = 2});
  const Failure failure = wire::decode_failure(rig.inbox(rig.client).take_results().at(0).payload);
  CHECK(failure.kind == FailureKind::limit);
  CHECK_THAT(failure.message, Contains("threads is 2") && Contains("is 1"));
}

TEST_CASE("a waiting task with threads reserves one worker and keeps it from other clients") {
  SchedulerRig rig;
  const std::array workers{rig.add_worker(2), rig.add_worker(2)};
  const auto wide = rig.add_client();
  const auto narrow = rig.add_client();
  const auto kernel = rig.define(wide, "k");
  for (const auto worker : workers) rig.answer(worker);
  rig.submit(wide, kernel, 1, 4);
  const auto first = rig.inbox(workers[0]).take_tasks();
  const auto second = rig.inbox(workers[1]).take_tasks();
  rig.submit(wide, kernel, 5, 5, {.threads = 2});
  rig.finish(workers[0], wide, first.at(0));
  rig.finish(workers[1], wide, second.at(0));

  rig.submit(narrow, rig.define(narrow, "k"), 10, 19);
  CHECK(rig.inbox(workers[0]).empty());
  CHECK(ids_of(rig.inbox(workers[1]).take_tasks()) == Ids{10});
  SECTION("until it starts") {
    rig.finish(workers[0], wide, first.at(1));
    CHECK(ids_of(rig.inbox(workers[0]).take_tasks()) == Ids{5});
  }
  SECTION("or is cancelled") {
    rig.send(wide, envelope_with(wire::Cancel{}, wire::TaskId{5}));
    CHECK(ids_of(rig.inbox(workers[0]).take_tasks()) == Ids{11});
  }
}
