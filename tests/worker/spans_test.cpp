// What a worker tells the scheduler of its slots' and its compiler's time.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Kind = wire::SpanRecord::Kind;

namespace {

/// What it would send now.
std::vector<wire::SpanRecord> told(Rig& rig) {
  rig.inbox.clear();
  rig.core.conclude(rig.now);
  rig.inbox.deliver(rig.core.outbox());
  if (rig.inbox.empty()) return {};
  return wire::decode_spans(rig.inbox.take<wire::Spans>().body.span(), 1).records;
}

}  // namespace

TEST_CASE("brief tasks of a batch share a span, and a longer one has its own") {
  Rig rig;
  rig.submit(1, 10);
  rig.endings[2] = {.outcome = wire::Outcome::failure};
  rig.endings[4] = {.run_s = 0.0625F};
  rig.now += 70ms;
  rig.complete(0);
  std::vector<std::tuple<int, int, int, int>> spans;
  for (const wire::SpanRecord& span : told(rig)) {
    spans.emplace_back(+span.first_task, +span.tasks, +span.failed, span.ago_ns / 1000);
  }
  CHECK(spans == decltype(spans){{1, 3, 1, 70'000}, {4, 1, 0, 70'000}, {5, 6, 0, 7500}});
  CHECK_FALSE(rig.core.conclude(rig.now).due);
}

TEST_CASE("a task is told of once it has run for long, and again to the next scheduler") {
  Rig rig;
  rig.submit(1, 1);
  CHECK(rig.core.conclude(rig.now).due == rig.now + worker::SpanLog::long_task);
  CHECK(told(rig).empty());
  rig.pass(worker::SpanLog::long_task);
  CHECK(told(rig).at(0).kind == Kind::running);
  CHECK_FALSE(rig.core.conclude(rig.now).due);
  CHECK(told(rig).empty());

  rig.reach(0, 0);
  rig.reconnect();
  CHECK(told(rig).at(0).kind == Kind::running);
  rig.complete(0);
  const auto spans = told(rig);
  REQUIRE(spans.size() == 1);
  CHECK(spans[0].kind == Kind::ended);
}

TEST_CASE("a crash fails its span, a cancellation doesn't, and a false start leaves none") {
  Rig rig;
  rig.submit(1, 1);
  rig.pass(1s);
  REQUIRE(told(rig).size() == 1);
  const auto [started, cancelled] =
      GENERATE(table<bool, bool>({{true, false}, {true, true}, {false, false}}));
  if (started) rig.reach(0, 0);
  if (cancelled) rig.cancel(1);
  rig.die_and_restart(0);
  const wire::SpanRecord span = told(rig).at(0);
  CHECK(span.kind == (started ? Kind::ended : Kind::stopped));
  CHECK((span.failed == 1) == (started && !cancelled));
}

TEST_CASE("a run time that a kernel wrote over still makes a valid span") {
  Rig rig;
  rig.submit(1, 1);
  rig.endings[1] = {.run_s = 1.8e10F};
  rig.complete(0);
  CHECK(told(rig).size() == 1);
}

TEST_CASE("a compilation is a span, under the scheduler's number for the kernel") {
  const bool fails = GENERATE(false, true);
  Rig rig;
  const wire::KernelRef number{1};
  rig.tell(wire::Define{wire::KernelRef{40}});
  rig.core.kernels().on_cache_miss(number);
  rig.pass({});
  CHECK(told(rig).empty());
  if (fails) rig.core.kernels().on_build_failed(number, "no", true);
  if (!fails) rig.core.kernels().on_built(number, true, "new", {});
  rig.pass(3s);
  const wire::SpanRecord span = told(rig).at(0);
  CHECK(span.kind == Kind::compilation);
  CHECK(wire::KernelRef{span.kernel} == wire::KernelRef{40});
  CHECK(+span.length_ns == 3'000'000'000);
  CHECK((span.failed == 1) == fails);
}
