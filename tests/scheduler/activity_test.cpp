// What the scheduler remembers of its work, and how it answers questions about that.
#include <cmath>

#include "rig.hpp"
#include "wire/spans.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using wire::SpanRecord;
namespace activity = wire::activity;

namespace {

/// One client, and a worker with two slots that has the client's kernel ready.
struct Watched : SchedulerRig {
  explicit Watched(scheduler::Limits limits = {}) : SchedulerRig(limits) {
    answer(worker);
    now += 1s;
  }

  /// The worker's clock is an hour ahead, and the message takes `delay` on its way.
  void tell(const std::vector<SpanRecord>& records, Clock::duration delay = {}) {
    const auto sent_ns = static_cast<std::uint64_t>((now - delay + 1h - Time()) / 1ns);
    send(worker, envelope_with(wire::Spans{wire::encode_spans({sent_ns, records})}));
  }

  /// Of a task that has just ended.
  static SpanRecord span_of(std::chrono::nanoseconds length, std::uint32_t kernel = 1) {
    const auto ns = static_cast<std::uint64_t>(length.count());
    return {ns, ns, 0, 1, 1e-9F * static_cast<float>(ns), 1, 0, KernelRef{kernel}};
  }

  /// Over the wire.
  activity::Report ask(const activity::Query& query = {}) {
    send(reader, envelope_with(wire::ActivityRequest{1, encode(query)}));
    return activity::decode_report(inbox(reader).take<wire::ActivityReply>().body.span());
  }
  activity::Timeline timeline() { return ask({.spans_from = 0}).timeline; }

  PeerId worker = add_worker(2);
  PeerId client = add_client();
  PeerId reader = add_client();
  KernelRef kernel = define(client, "k");
};

}  // namespace

TEST_CASE("an overview counts tasks by kernel and by worker, and weighs those that wait") {
  Watched rig;
  rig.teach(rig.worker, rig.client, rig.kernel, 2);
  rig.submit(rig.client, rig.kernel, 1, 13);
  rig.finish(rig.worker, rig.client, rig.inbox(rig.worker).take_tasks().at(0), 2,
             Failure{FailureKind::kernel, "no"});
  const activity::Overview overview = rig.ask().overview;
  const activity::Totals& totals = overview.totals;
  CHECK(std::tuple(totals.waiting, totals.running, totals.done, totals.failed) ==
        std::tuple(10U, 2U, 1U, 1U));
  CHECK(std::tuple(totals.ready, totals.wanted_slots, totals.busy_slots) ==
        std::tuple(10U, 10U, 2U));
  CHECK(totals.waiting_work_s == Approx(20));

  const activity::Kernel& kernel = overview.kernels.at(0);
  CHECK(std::tuple(kernel.waiting, kernel.running, kernel.done, kernel.failed) ==
        std::tuple(10U, 2U, 1U, 1U));
  CHECK(kernel.run_s == 4);
  CHECK(kernel.run_times == std::vector<std::uint64_t>{0, 0, 0, 0, 0, 0, 0, 2, 0, 0});
  const activity::Worker& worker = overview.workers.at(0);
  CHECK(std::tuple(worker.busy_slots, worker.done, worker.failed) == std::tuple(2U, 1U, 1U));
}

TEST_CASE("waiting work is estimated even if every task has a lane of its own") {
  Watched rig;
  rig.teach(rig.worker, rig.client, rig.kernel, 1);
  wire::Outbox outbox;
  for (int task = 1; task <= 3002; ++task) {
    outbox.add(wire::Tasks{{}, rig.kernel, {.priority = task}},
               wire::TaskRecord{static_cast<wire::TaskId>(task)});
  }
  rig.send(rig.client, envelopes_of(outbox).at(0));
  const activity::Totals totals = rig.ask().overview.totals;
  CHECK(totals.wanted_slots == 3000);
  CHECK(totals.waiting_work_s == Approx(3000));
}

TEST_CASE("spans are put on the scheduler's clock, whatever their delay") {
  Watched rig;
  rig.tell({Watched::span_of(10ms)});
  rig.now += 500ms;
  rig.tell({Watched::span_of(10ms)}, 300ms);
  const auto spans = rig.timeline().ended.records;
  REQUIRE(spans.size() == 2);
  CHECK(spans[0].start_s == Approx(0.99));
  CHECK(spans[1].start_s == Approx(1.19).margin(1e-3));
  CHECK(rig.ask().overview.workers.at(0).busy_s == Approx(0.02));
}

TEST_CASE("spans whose messages come at once keep their lengths and don't overlap") {
  Watched rig;
  rig.tell({Watched::span_of(10ms)}, 300ms);
  rig.tell({Watched::span_of(200ms)});
  const auto spans = rig.timeline().ended.records;
  REQUIRE(spans.size() == 2);
  CHECK(spans[1].start_s >= spans[0].start_s + spans[0].length_s);
  CHECK(spans[1].length_s == Approx(0.2));
}

TEST_CASE("a task that is older than its worker's connection shows from then on") {
  Watched rig;
  rig.tell({Watched::span_of(30min)});
  const activity::Span span = rig.timeline().ended.records.at(0);
  CHECK(span.start_s == 0);
  CHECK(span.length_s == Approx(1));
}

TEST_CASE("brief tasks share spans, of one kernel or of several, and none is lost") {
  const bool alternates = GENERATE(false, true);
  Watched rig;
  rig.define(rig.client, "other");
  for (std::uint32_t task = 0; task < 5000; ++task) {
    rig.now += 50us;
    rig.tell({Watched::span_of(1us, alternates ? 1 + (task % 2) : 1)});
  }
  const auto spans = rig.timeline().ended.records;
  CHECK(spans.size() <= (alternates ? 250 : 3));
  std::uint32_t tasks = 0;
  for (const activity::Span& span : spans) tasks += span.tasks;
  CHECK(tasks == 5000);
  CHECK((spans.at(0).kernel == activity::no_kernel) == alternates);
}

TEST_CASE("batches share a span across pauses that keep lone tasks apart") {
  Watched rig;
  SpanRecord record = Watched::span_of(30us);
  record.tasks = GENERATE(1U, 1000U);
  for (int batch = 0; batch < 10; ++batch) {
    rig.now += 4ms;
    rig.tell({record});
  }
  CHECK(rig.timeline().ended.records.size() == (record.tasks == 1 ? 10 : 1));
}

TEST_CASE("a reader pages through spans, and learns how many it has missed") {
  Watched rig;
  constexpr std::size_t kept = scheduler::History::most_spans;
  rig.now += 1h;
  std::vector<SpanRecord> records(kept + 7, Watched::span_of(2ms));
  for (std::size_t task = 0; task < records.size(); ++task) {
    records[task].first_task = task;
    records[task].ago_ns *= records.size() - task;
  }
  rig.tell(records);
  const auto page = [&](std::uint64_t from, bool newest = false) {
    const auto ended =
        rig.ask({.spans_from = from, .most_spans = 5, .newest_spans = newest}).timeline.ended;
    CHECK((ended.records.empty() || ended.records.back().first_task + 1 == ended.next));
    return std::tuple(ended.records.size(), ended.next, ended.dropped, ended.more);
  };
  CHECK(page(0) == std::tuple(5U, 12U, 7U, true));
  CHECK(page(12) == std::tuple(5U, 17U, 0U, true));
  CHECK(page(12, true) == std::tuple(5U, kept + 7, kept - 10, false));
  CHECK(page(kept + 5) == std::tuple(2U, kept + 7, 0U, false));
  CHECK(page(activity::from_now) == std::tuple(0U, kept + 7, 0U, false));
}

TEST_CASE("a worker's busy time never falls, however a running task ends") {
  Watched rig;
  SpanRecord running = Watched::span_of(100ms);
  running.kind = SpanRecord::Kind::running;
  running.threads = 2;
  rig.tell({running});
  rig.now += 2s;
  // The first is a task whose setup took the rest.
  SpanRecord ending = GENERATE(Watched::span_of(1ms), Watched::span_of(2100ms),
                               SpanRecord{.kind = SpanRecord::Kind::stopped});
  ending.threads = 2;
  rig.tell({ending});
  rig.now += 1s;
  CHECK(rig.ask().overview.workers.at(0).busy_s == Approx(4.2));
}

TEST_CASE("a task shows while it runs, and as failed if its worker is lost") {
  Watched rig;
  SpanRecord running = Watched::span_of(100ms);
  running.kind = SpanRecord::Kind::running;
  rig.tell({running});
  rig.now += 2s;
  CHECK(rig.timeline().running.at(0).length_s == Approx(2.1));
  CHECK(rig.ask().overview.workers.at(0).busy_s == Approx(2.1));

  rig.disconnect(rig.worker);
  const activity::Report report = rig.ask({.failures = true, .spans_from = 0});
  CHECK(report.timeline.running.empty());
  CHECK(report.timeline.ended.records.at(0).failed == 1);
  CHECK(report.timeline.workers.at(0).name == "w1");
  CHECK(report.failures.at(0).cause == activity::Cause::lost_worker);
  CHECK(report.overview.totals.workers_lost == 1);
}

TEST_CASE("a worker that says goodbye or drains is not counted as lost") {
  Watched rig;
  rig.send(rig.worker, GENERATE(envelope_with(wire::Goodbye{}), envelope_with(wire::Drain{})));
  rig.disconnect(rig.worker);
  CHECK(rig.ask({.failures = true}).failures.empty());
}

TEST_CASE("a kernel's name and counts outlast it, for a bounded number of kernels") {
  Watched rig({.unheld_kernels = 0});
  rig.tell({{.kernel = wire::KernelRef{1}, .kind = SpanRecord::Kind::compilation},
            {.kernel = wire::KernelRef{1}, .kind = SpanRecord::Kind::cache_load}});
  rig.release(rig.client, rig.kernel);
  REQUIRE(rig.core.state().kernels.empty());
  CHECK(rig.timeline().kernels.at(0).name == "k");

  const auto again = rig.define(rig.client, "k");
  const auto kernels = rig.ask().overview.kernels;
  REQUIRE(kernels.size() == 1);
  CHECK(std::pair(kernels[0].compilations, kernels[0].cache_hits) == std::pair(1UL, 1UL));

  rig.release(rig.client, again);
  for (std::size_t count = 0; count < 1024; ++count) {
    rig.release(rig.client, rig.define(rig.client, std::to_string(count)));
  }
  const activity::Report report = rig.ask({.spans_from = 0, .most_kernels = 1});
  CHECK(report.overview.kernels_left_out == 1023);
  CHECK(report.timeline.ended.records.at(0).kernel == activity::no_kernel);
}

TEST_CASE("failures are kept with their cause, and repeats are counted") {
  Watched rig;
  wire::TaskId next = 1;
  const auto fail = [&](FailureKind kind, const std::string& message) {
    rig.submit(rig.client, rig.kernel, next, next);
    ++next;
    rig.finish(rig.worker, rig.client, rig.inbox(rig.worker).take_tasks().at(0), 1,
               Failure{kind, message});
    rig.inbox(rig.client).take_results();
  };
  fail(FailureKind::crashed, "boom");
  fail(FailureKind::timeout, std::string(999, 'x') + "é");
  fail(FailureKind::crashed, "boom");
  rig.define(rig.client, "bad");
  rig.answer(rig.worker, wire::KernelState::declined);

  const activity::Report report = rig.ask({.failures = true});
  std::string all;
  for (const activity::Failure& failure : report.failures) {
    all += std::to_string(failure.count) + " " + std::string(name_of(failure.cause)) + " " +
           failure.kernel + " " + failure.worker + ": " + failure.message + "\n";
  }
  CHECK(all == "1 compilation bad w1: no such luck\n2 crash k w1: boom\n1 timeout k w1: " +
                   std::string(999, 'x') + "\n");
  CHECK(report.overview.totals.failures == std::vector<std::uint64_t>{0, 2, 1, 1, 0});

  for (int count = 0; count < 150; ++count) fail(FailureKind::kernel, std::to_string(count));
  CHECK(rig.ask({.failures = true}).failures.size() == scheduler::History::most_failures);
}

TEST_CASE("samples show where a burst ended, and an idle scheduler takes none") {
  Watched rig;
  for (int task = 0; task < 100; ++task) {
    rig.now += 10ms;
    rig.teach(rig.worker, rig.client, rig.kernel, 1e-3F);
  }
  rig.now += 1h;
  const auto samples = rig.ask({.samples_from = 0}).samples;
  CHECK(samples.records.size() <= 8);
  CHECK(samples.records.back().done == 100);
  CHECK(samples.records.back().time_s == Approx(2));
  rig.now += 1h;
  CHECK(rig.ask({.samples_from = samples.next}).samples.records.empty());
  CHECK_FALSE(rig.core.wake_time());
}

TEST_CASE("impossible spans and queries break the protocol") {
  Watched rig;
  const auto record = GENERATE(
      SpanRecord{}, SpanRecord{.tasks = 1, .slot = 2}, SpanRecord{.run_s = NAN, .tasks = 1},
      SpanRecord{.ago_ns = UINT64_MAX, .tasks = 1}, SpanRecord{.tasks = 1, .failed = 2},
      SpanRecord{.tasks = 1, .threads = 3}, SpanRecord{.kind = static_cast<SpanRecord::Kind>(9)});
  CHECK_THROWS_AS(rig.tell({Watched::span_of(5ms), record}), FormatError);
  CHECK(rig.timeline().ended.records.empty());

  const Bytes junk = Bytes::copy_of(bytes_of("cut off short"));
  CHECK_THROWS_AS(rig.send(rig.worker, envelope_with(wire::Spans{junk})), FormatError);
  CHECK_THROWS_AS(rig.send(rig.client, envelope_with(wire::ActivityRequest{1, junk})), FormatError);
}
