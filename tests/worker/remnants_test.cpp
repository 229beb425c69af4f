// What a worker keeps of its tasks and values from one connection to the next, and how it leaves.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using wire::Outcome;
using wire::TaskId;
using Phase = worker::Core::Phase;

namespace {

/// Each as its task, size and slots.
using Listed = std::vector<std::array<std::uint64_t, 3>>;

Listed remnants_of(const wire::WorkerHello& hello) {
  Listed listed;
  for (const wire::Remnant& remnant : hello.remnants) {
    listed.push_back({remnant.value.task, remnant.size_bytes, remnant.slots});
  }
  return listed;
}

/// Task 1 runs, and is an unclaimed remnant.
void leave_running(Rig& rig, double timeout_s = 0) {
  rig.submit(1, 1, Rig::long_ns, timeout_s);
  rig.reach(0, 0);
  REQUIRE(remnants_of(rig.reconnect()) == Listed{{1, 0, 1}});
}

}  // namespace

TEST_CASE("starting over leaves only a hello of the next generation to send") {
  Rig rig;
  rig.tell(wire::Welcome{.reconnect_timeout_s = 5});
  CHECK(rig.core.connected());
  rig.values.on_push(value(9), {});
  rig.core.start_over(rig.now);
  rig.core.start_over(rig.now);
  rig.pass({});
  const auto hello = rig.inbox.take<wire::WorkerHello>();
  CHECK(hello.generation == 2);
  CHECK(hello.instance == 77);
  CHECK(rig.inbox.empty());
  CHECK_FALSE(rig.core.connected());
  CHECK(rig.core.phase() == Phase::joining);
  CHECK(rig.core.terms().value().reconnect_timeout_s == 5);
}

TEST_CASE("large values and running tasks outlast a connection, and nothing else does") {
  Rig rig(2);
  rig.endings[1] = stored();
  rig.submit(1, 1);
  rig.complete(0);
  rig.inbox.clear();
  rig.bring(2);
  rig.put(3);
  rig.values.on_fetch({value(4), wire::mebibyte});
  rig.values.on_push(value(1), {});
  rig.values.on_hash(value(2));
  rig.submit(5, 6, Rig::long_ns, 0, 2);
  rig.submit_graph({{7, {8}}});

  CHECK(remnants_of(rig.reconnect()) ==
        Listed{{1, wire::mebibyte, 0}, {2, wire::mebibyte, 0}, {5, 0, 2}});
  CHECK(rig.storage.dropped == Ids{4});
  CHECK(rig.values.find(value(3)) == nullptr);
  rig.values.on_fetched(value(4), rig.storage.tickets.back(), "");
  rig.values.on_push_failed(value(1), "it hung up");
  rig.values.on_hashed(value(2), {});
  rig.put(8);
  rig.complete(0);
  rig.pass(1s);
  CHECK(rig.runners[0].batch == Ids{5});
  CHECK(rig.runners[1].batch.empty());
  CHECK(rig.inbox.empty());

  rig.values.report_counts();
  rig.pass({});
  CHECK(rig.inbox.take<wire::DepotReport>().counts.memory_bytes == wire::mebibyte);
}

TEST_CASE("a batch leaves its finished tasks and the one under way") {
  Rig rig;
  rig.submit(1, 5);
  rig.reach(0, 2);
  CHECK(remnants_of(rig.reconnect()) == Listed{{1, 0, 0}, {2, 0, 0}, {3, 0, 1}});
  rig.complete(0);
  CHECK(rig.runners[0].batch == Ids{1, 2, 3});
  CHECK(rig.inbox.empty());
}

TEST_CASE("a remnant is reported once, under the attempt that claims it") {
  Rig rig;
  rig.endings[1] = {.payload = bytes_of("answer"), .output = "said"};
  leave_running(rig);
  SECTION("before it ends") {
    rig.tell(wire::Claim{value(1), 4});
    CHECK(rig.inbox.empty());
    rig.complete(0);
  }
  SECTION("after it ends, and a claim on an earlier connection doesn't count") {
    rig.tell(wire::Claim{value(1), 3});
    CHECK(remnants_of(rig.reconnect()) == Listed{{1, 0, 1}});
    rig.complete(0);
    CHECK(rig.inbox.empty());
    CHECK(remnants_of(rig.reconnect()) == Listed{{1, 0, 0}});
    rig.tell(wire::Claim{value(1), 4});
  }
  SECTION("by the task itself") {
    Buffer records;
    write_record(records, wire::TaskRecord{.task = 1, .attempt = 4});
    rig.slots.on_tasks({}, Bytes(std::move(records)), rig.now);
    rig.complete(0);
  }
  const auto results = rig.inbox.take_results();
  REQUIRE(ids_of(results) == Ids{1});
  CHECK(results[0].attempt == 4);
  CHECK(text_of(results[0].payload) == "answer");
  CHECK(text_of(results[0].output) == "said");
  CHECK_FALSE(rig.slots.deadline());
  CHECK(rig.reconnect().remnants.empty());
}

TEST_CASE("a remnant's large result is shelved when it is claimed") {
  Rig rig;
  rig.endings[1] = stored();
  leave_running(rig);
  rig.complete(0);
  CHECK(rig.storage.shelf.empty());
  rig.tell(wire::Claim{value(1), 2});
  rig.inbox.take<wire::DepotReport>();
  CHECK(rig.inbox.take_results().at(0).outcome == Outcome::stored);
  CHECK(remnants_of(rig.reconnect()) == Listed{{1, wire::mebibyte, 0}});
}

TEST_CASE("an unclaimed remnant obeys its timeout") {
  Rig rig;
  leave_running(rig, 1);
  rig.pass(1s);
  CHECK(rig.runners[0].killed);
  rig.die_and_restart(0);
  CHECK(rig.inbox.empty());
  rig.tell(wire::Claim{value(1), 2});
  CHECK(wire::decode_failure(rig.inbox.take_results().at(0).payload).kind == FailureKind::timeout);
}

TEST_CASE("a remnant that is cancelled or freed is gone, and a claim for it is returned") {
  const bool ended = GENERATE(false, true);
  Rig rig;
  leave_running(rig);
  if (ended) rig.complete(0);
  SECTION("cancelled") { rig.tell(wire::Cancel{}, TaskId{1}); }
  SECTION("freed") { rig.tell(wire::Free{}, TaskId{1}); }
  CHECK(rig.runners[0].killed == !ended);
  rig.tell(wire::Claim{value(1), 6});
  CHECK(rig.inbox.take_tasks<wire::Returned>().at(0).attempt == 6);
  CHECK(rig.reconnect().remnants.empty());
}

TEST_CASE("a remnant that is sent again ahead of its input runs afresh") {
  Rig rig;
  leave_running(rig);
  rig.submit_graph({{1, {9}}});
  CHECK(rig.runners[0].killed);
  rig.die_and_restart(0);
  rig.put(9);
  CHECK(rig.inbox.empty());
  rig.complete(0);
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1});
}

TEST_CASE("a claimed remnant whose runner dies before starting it is returned") {
  Rig rig;
  rig.put(9);
  rig.submit_graph({{1, {9}}});
  CHECK(remnants_of(rig.reconnect()) == Listed{{1, 0, 1}});
  rig.tell(wire::Claim{value(1), 2});
  rig.die_and_restart(0);
  CHECK(ids_of(rig.inbox.take_tasks<wire::Returned>()) == Ids{1});
  CHECK(rig.runners[0].batch.empty());
}

TEST_CASE("a task that has been on a lost worker shares no batch") {
  Rig rig;
  const auto add = [&](TaskId task, std::uint8_t losses) {
    Buffer records;
    write_record(records, wire::TaskRecord{task});
    rig.slots.on_tasks({.options = {.losses = losses}}, Bytes(std::move(records)), rig.now);
  };
  for (TaskId task = 1; task <= 6; ++task) add(task, task == 3 || task == 4 ? 1 : 0);
  rig.pass({});
  for (const Ids& batch : {Ids{1, 2}, Ids{3}, Ids{4}, Ids{5, 6}}) {
    CHECK(rig.runners[0].batch == batch);
    rig.complete(0);
  }
}

TEST_CASE("a draining worker sends what has finished, stops the rest, and serves until Goodbye") {
  Rig rig;
  rig.bring(9);
  rig.submit(1, 4);
  rig.submit_graph({{5, {8}}});
  rig.reach(0, 2);
  rig.core.drain(rig.now);
  rig.core.drain(rig.now);
  rig.pass({});
  CHECK(ids_of(rig.inbox.take_results()) == Ids{1, 2});
  rig.inbox.take<wire::Drain>();
  CHECK(rig.runners[0].killed);

  rig.die_and_restart(0);
  rig.tell(wire::Tasks{}, wire::TaskRecord{6});
  rig.tell(wire::Claim{value(3), 1});
  rig.put(8);
  rig.tell(wire::Push{value(9)});
  rig.pass(1s);
  CHECK(rig.runners[0].batch.empty());
  CHECK(rig.storage.pushed == Ids{9});
  CHECK(rig.inbox.empty());
  CHECK(rig.core.phase() == Phase::draining);

  SECTION("which comes") { rig.tell(wire::Goodbye{}); }
  SECTION("or the connection's end") { rig.core.start_over(rig.now); }
  CHECK(rig.core.phase() == Phase::dismissed);
}

TEST_CASE("a worker with no scheduler has nothing to drain to") {
  Rig rig;
  rig.core.start_over(rig.now);
  rig.core.drain(rig.now);
  CHECK(rig.core.phase() == Phase::dismissed);
}

TEST_CASE("a worker that is asked whether it is alive answers at once") {
  Rig rig;
  rig.tell(wire::StatusRequest{12});
  CHECK(rig.inbox.take<wire::Done>().request == 12);
}
