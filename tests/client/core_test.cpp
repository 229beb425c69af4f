// The client's state machine and its map planner, with a made-up scheduler.
#include "client/core.hpp"

#include <catch2/catch.hpp>

#include "rig.hpp"
#include "wire/limits.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;

namespace {

/// The window has room for two small tasks.
const wire::Welcome narrow{2 * wire::window_cost_bytes(16), 100};

}  // namespace

TEST_CASE("credit returns when a result arrives or a task is cancelled") {
  ClientRig rig(narrow);
  Ticket first{&rig.kernel};
  Ticket second{&rig.kernel};
  rig.submit(first, "first");
  rig.submit(second, "second");
  const auto tasks = rig.sent();
  CHECK_FALSE(rig.core.has_room(call_of("x")));
  CHECK_THROWS_AS(rig.core.has_room(call_of(std::string(101, 'x'))), LimitError);
  rig.core.take_news();
  rig.core.want_room();

  SECTION("a result") {
    rig.echo(tasks.at(0));
    CHECK(text_of(first.payload()) == "first");
  }
  SECTION("a cancellation that a result crosses") {
    rig.core.cancel(first, {});
    rig.echo(tasks.at(0));
    CHECK(first.failure->kind == FailureKind::cancelled);
  }
  CHECK(first.done);
  CHECK_FALSE(second.done);
  CHECK(rig.core.take_news());
  CHECK(rig.core.has_room(call_of("x")));
}

TEST_CASE("a map waits for room in the window and closing ends everything once") {
  ClientRig rig(narrow);
  Ticket task{&rig.kernel};
  rig.submit(task, "sixteen bytes...");
  Ticket map{&rig.kernel};
  map.map = std::make_unique<Ticket::Map>(plan_over(3));
  rig.core.start_map(map, {});
  auto tasks = rig.sent();
  REQUIRE(tasks.size() == 2);

  SECTION("piece by piece") {
    for (tasks.erase(tasks.begin()); !tasks.empty(); tasks = rig.sent()) {
      REQUIRE(tasks.size() == 1);
      rig.echo(tasks[0]);
    }
    REQUIRE(map.done);
    CHECK(map.map->plan.results().columns.at(0).rows() == 3);
  }
  SECTION("closed") {
    rig.core.on_envelope(envelope_with(wire::Goodbye{}), {});
    CHECK(task.failure->kind == FailureKind::cluster);
    CHECK(map.failure->message == "the cluster was stopped");
  }
}

TEST_CASE("a map's pieces follow the cost of a row and may end in any order") {
  const auto [row_s, least_rows, most_rows] = GENERATE(table<float, std::int64_t, std::int64_t>(
      {{1.0F, 1, 1}, {1e-4F, 19, 20}, {1e-9F, 200, 2500}}));
  constexpr std::int64_t rows = 20'000;
  constexpr std::int64_t bad_row = 12'345;
  MapPlan plan = plan_over(rows);
  std::int64_t largest = 0;
  while (!plan.finished()) {
    std::vector<MapPlan::Piece> out;
    while (const auto piece = plan.next(2)) plan.on_sent(out.emplace_back(*piece));
    REQUIRE_FALSE(out.empty());
    std::ranges::reverse(out);
    for (const auto piece : out) {
      largest = std::max(largest, piece.rows);
      Buffer packed;
      plan.pack(piece, {}, packed);
      if (piece.first <= bad_row && bad_row < piece.first + piece.rows) {
        plan.on_failure(piece, {FailureKind::kernel, "bad"}, row_s);
      } else {
        plan.on_value(piece, Bytes(std::move(packed)), row_s * static_cast<float>(piece.rows));
      }
    }
  }
  CHECK(largest >= least_rows);
  CHECK(largest <= most_rows);
  REQUIRE(plan.results().failures.size() == 1);
  CHECK(plan.results().failures.contains(bad_row));

  std::vector<std::int64_t> expected(rows);
  std::iota(expected.begin(), expected.end(), 0);
  expected[bad_row] = 0;
  CHECK(std::ranges::equal(plan.results().columns.at(0).slice(0, rows).data,
                           as_bytes(std::span(expected))));
}
