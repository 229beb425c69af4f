// When a worker's results leave.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using worker::Pacer;

namespace {

constexpr std::uint64_t task_ns = 4'000'000;

struct Paced {
  /// Ends the batch, and gives the results that then leave.
  Ids complete() {
    rig.runners[0].started = rig.runners[0].finished = rig.runners[0].batch.size();
    rig.slots.on_runner_idle(0);
    return conclude();
  }

  Ids conclude() {
    turn = rig.core.conclude(rig.now);
    rig.inbox.clear();
    if (turn.sends) rig.inbox.deliver(rig.core.outbox());
    return ids_of(rig.inbox.take_results());
  }

  Rig rig;
  worker::Core::Turn turn;
};

}  // namespace

TEST_CASE_METHOD(Paced,
                 "results gather until as much is done as is left, and the last go at once") {
  rig.submit(1, 6, task_ns);
  CHECK(complete().empty());
  CHECK(complete().empty());
  CHECK(complete() == Ids{1, 2, 3});
  CHECK(complete().empty());
  CHECK(complete() == Ids{4, 5});
  CHECK(complete() == Ids{6});
  CHECK_FALSE(turn.due);
}

TEST_CASE_METHOD(Paced, "a result doesn't wait for a task that turns out long") {
  rig.submit(1, 6, task_ns);
  CHECK(complete().empty());
  REQUIRE(turn.due == rig.now + Pacer::queue_pace);
  rig.now += Pacer::queue_pace;
  CHECK(conclude() == Ids{1});
}

TEST_CASE_METHOD(Paced, "a failure leaves at once, with the results before it") {
  rig.submit(1, 20, task_ns);
  rig.endings[2] = {.outcome = wire::Outcome::failure};
  CHECK(complete().empty());
  CHECK(complete() == Ids{1, 2});
}

TEST_CASE_METHOD(Paced, "an answer to the scheduler isn't kept with results") {
  rig.submit(1, 20, task_ns);
  CHECK(complete().empty());
  rig.core.on_envelope(envelope_with(wire::StatusRequest{1}), rig.now);
  CHECK(conclude() == Ids{1});
  CHECK(rig.inbox.next_is<wire::Done>());
}

TEST_CASE_METHOD(Paced, "a client's only result doesn't wait for another's queue") {
  rig.submit(1, 20, task_ns);
  Buffer record;
  write_record(record, wire::TaskRecord{99});
  rig.slots.on_tasks({.client = wire::ClientId{7}, .expected_ns = 1000}, Bytes(std::move(record)),
                     rig.now);
  CHECK(complete().empty());
  CHECK(complete() == Ids{1, 99});
}

TEST_CASE_METHOD(Paced, "an urgent result doesn't wait for its own client's queue") {
  Buffer record;
  write_record(record, wire::TaskRecord{99});
  rig.slots.on_tasks({.options = {.priority = 1}, .expected_ns = task_ns}, Bytes(std::move(record)),
                     rig.now);
  rig.submit(1, 20, task_ns);
  CHECK(complete() == Ids{99});
}

TEST_CASE_METHOD(Paced, "a graph's results leave at its pace while more of it is held") {
  rig.submit_graph({{1, {}}, {2, {1}}, {3, {2}}, {4, {3}}}, task_ns);
  CHECK(complete().empty());
  REQUIRE(turn.due == rig.now + Pacer::graph_pace);
  rig.now += Pacer::graph_pace;
  CHECK(complete() == Ids{1, 2});
  CHECK(complete() == Ids{3});
}
