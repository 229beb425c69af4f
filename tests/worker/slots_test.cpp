// The worker's decisions about tasks, with pretended runners and a made-up clock.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace kernelcast::worker;
using namespace std::chrono_literals;

namespace {

FailureKind kind_of(const wire::ResultRecord& result) {
  REQUIRE(result.outcome == wire::Outcome::failure);
  return wire::decode_failure(result.payload).kind;
}

}  // namespace

TEST_CASE("a lone task starts at once and an idle worker has no deadline") {
  Rig rig;
  rig.submit(1, 1);
  CHECK(rig.runners[0].batch == Ids{1});
  CHECK_FALSE(rig.slots.deadline());
  rig.complete(0);
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
  CHECK_FALSE(rig.slots.deadline());
}

TEST_CASE("short tasks are shared out in batches and long ones go singly") {
  const auto [expected_ns, size] =
      GENERATE(table<std::uint64_t, std::size_t>({{1'000, 50}, {40'000, 25}, {4'000'000, 1}}));
  Rig rig(2);
  rig.submit(1, 100, expected_ns);
  CHECK(rig.runners[0].batch.size() == size);
  CHECK(rig.runners[1].batch.size() == size);
}

TEST_CASE("a deep queue gives longer batches, which have longer to end unless a timeout is short") {
  const auto [timeout_s, patience_ms] =
      GENERATE(table<double, int>({{0, 8}, {1, 8}, {0.003, 3}, {1e-4, 2}}));
  Rig rig(2);
  rig.submit(1, 400, 100'000, timeout_s);
  CHECK(rig.runners[0].batch.size() == 40);
  CHECK(rig.slots.deadline() == rig.now + (patience_ms * 1ms));
}

TEST_CASE("what a crashed task printed is its output and ends its message") {
  Rig rig;
  rig.submit(1, 2);
  rig.reach(0, 1);
  rig.runners[0].last_output = "so far\n";
  rig.die_and_restart(0);
  const auto results = rig.inbox.take_results();
  REQUIRE(results.size() == 2);
  CHECK(results[0].output.empty());
  CHECK(text_of(results[1].output) == "so far\n");
  CHECK(wire::decode_failure(results[1].payload).message ==
        "boom; the last that it printed:\nso far");
}

TEST_CASE("a crash inside a batch fails that task alone") {
  Rig rig;
  rig.submit(1, 5);
  rig.reach(0, 2);
  rig.die_and_restart(0);
  const auto results = rig.inbox.take_results();
  REQUIRE(ids_of(results) == Ids{1, 2, 3});
  CHECK(results[1].outcome == wire::Outcome::value);
  CHECK(kind_of(results[2]) == FailureKind::crashed);
  CHECK(rig.runners[0].batch == Ids{4, 5});
}

TEST_CASE("a runner that dies before a task blames nobody unless that keeps happening") {
  Rig rig;
  rig.submit(1, 2);
  rig.die_and_restart(0);
  rig.die_and_restart(0);
  CHECK(rig.inbox.empty());
  CHECK(rig.runners[0].batch == Ids{1});
  rig.die_and_restart(0);
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
  CHECK(rig.runners[0].batch == Ids{2});
}

TEST_CASE("a batch with a result missing runs again one by one, to find who is to blame") {
  Rig rig;
  const auto lose_results = [&] {
    rig.runners[0].started = rig.runners[0].batch.size();
    rig.slots.on_runner_idle(0);
    CHECK(rig.runners[0].killed);
    rig.die_and_restart(0);
  };
  rig.submit(1, 3);
  lose_results();
  CHECK(rig.inbox.empty());
  rig.complete(0);
  lose_results();
  rig.complete(0);
  const auto results = rig.inbox.take_results();
  REQUIRE(ids_of(results) == Ids{1, 2, 3});
  for (const auto& result : results)
    CHECK((result.outcome == wire::Outcome::failure) == (result.task == 2));
}

TEST_CASE("a long task strands neither the results before it nor the tasks after it") {
  Rig rig(2);
  rig.submit(1, 5);
  REQUIRE(rig.runners[0].batch.size() == 5);
  rig.reach(0, 1);
  CHECK(rig.slots.deadline() == rig.now + Slots::batch_patience);
  rig.pass(Slots::batch_patience);
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
  CHECK(rig.runners[1].batch == Ids{3, 4, 5});
}

TEST_CASE("a queue that stands still goes back to the scheduler") {
  Rig rig;
  rig.submit(1, 3, 1'000'000);
  rig.pass(Slots::queue_patience);
  CHECK(rig.inbox.empty());
  rig.pass(1ms);
  CHECK(ids_of(rig.inbox.take_tasks<wire::Returned>()) == Ids{2, 3});
  CHECK_FALSE(rig.slots.deadline());
}

TEST_CASE("cancelling kills the runner only if it is on that task") {
  Rig rig;
  rig.submit(1, 4);
  rig.reach(0, 1);
  SECTION("running") {
    rig.cancel(2);
    REQUIRE(rig.runners[0].killed);
    rig.die_and_restart(0);
    CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
    CHECK(rig.runners[0].batch == Ids{3, 4});
  }
  SECTION("not yet started") {
    rig.cancel(3);
    CHECK_FALSE(rig.runners[0].killed);
    rig.complete(0);
    CHECK(ids_of(rig.inbox.take_results()) == Ids{1, 2});
    CHECK(rig.runners[0].batch == Ids{4});
  }
}

TEST_CASE("a timeout stops its task unless that finished just before the kill") {
  Rig rig;
  rig.submit(1, 1, 1000, 5);
  rig.pass(6s);  // Its arguments are being copied.
  rig.reach(0, 0);
  rig.pass(4999ms);
  CHECK_FALSE(rig.runners[0].killed);
  rig.pass(1ms + Slots::batch_patience);
  REQUIRE(rig.runners[0].killed);
  SECTION("still running") {
    rig.die_and_restart(0);
    CHECK(kind_of(rig.inbox.take_results().at(0)) == FailureKind::timeout);
  }
  SECTION("finished") {
    rig.complete(0);
    rig.die_and_restart(0);
    const auto results = rig.inbox.take_results();
    REQUIRE(results.size() == 1);
    CHECK(results[0].outcome == wire::Outcome::value);
  }
}

TEST_CASE("a task with threads keeps other slots idle until it ends in any way") {
  Rig rig(3);
  rig.submit(1, 1, 4'000'000, 0, 2);
  rig.submit(2, 3, 4'000'000);
  CHECK(rig.runners[0].batch == Ids{1});
  CHECK(rig.runners[1].batch == Ids{2});
  CHECK(rig.runners[2].batch.empty());
  rig.reach(0, 0);
  SECTION("well") { rig.complete(0); }
  SECTION("in a crash") { rig.die_and_restart(0); }
  rig.submit(4, 4);
  CHECK(rig.runners[0].batch == Ids{3});
  CHECK(rig.runners[2].batch == Ids{4});
}

TEST_CASE("a brief task of a client with none queued goes before another client's queue") {
  Rig rig;
  const auto submit_as_other = [&](wire::TaskId task, std::uint64_t expected_ns) {
    Buffer record;
    write_record(record, wire::TaskRecord{task});
    rig.slots.on_tasks({.client = wire::ClientId{2}, .expected_ns = expected_ns},
                       Bytes(std::move(record)), rig.now);
  };
  rig.submit(1, 3, Rig::long_ns);
  rig.pass(15ms);
  SECTION("but its next one waits its turn") {
    submit_as_other(11, 1000);
    submit_as_other(12, 1000);
    rig.complete(0);
    CHECK(rig.runners[0].batch == Ids{11});
    rig.complete(0);
    CHECK(rig.runners[0].batch == Ids{2});
  }
  SECTION("but a long one doesn't") {
    submit_as_other(11, Rig::long_ns);
    rig.complete(0);
    CHECK(rig.runners[0].batch == Ids{2});
  }
  SECTION("and a queue that has stopped goes back no later for it") {
    const auto due = rig.slots.deadline();
    submit_as_other(11, 1000);
    CHECK(rig.slots.deadline() == due);
  }
}
