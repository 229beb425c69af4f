// A map in the client's state machine, when its pieces hang, take down workers or are lost.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;
using wire::Outcome;

namespace {

constexpr std::int64_t rows = 2000;
constexpr std::int64_t bad_row = 1234;

struct MapRig : ClientRig {
  explicit MapRig(const wire::RunOptions& options = {}) {
    ticket.map = std::make_shared<Ticket::Map>(plan_over(rows), options);
    core.start_map(ticket, {});
  }

  /// Echoes every piece, but gives each that has the bad row to `on_bad`.
  template <class OnBad>
  void run(OnBad on_bad) {
    while (!ticket.done) {
      const std::vector<Bytes> envelopes = envelopes_of(core.outbox());
      REQUIRE_FALSE(envelopes.empty());
      for (const Bytes& envelope : envelopes) {
        for (ByteReader reader(envelope.span()); !reader.done();) {
          serve(wire::read_message(reader), on_bad);
        }
      }
    }
  }

  template <class OnBad>
  void serve(const wire::Received& received, OnBad& on_bad) {
    const auto* head = std::get_if<wire::Tasks>(&received.message);
    for (ByteReader reader(received.records); head != nullptr && !reader.done();) {
      const wire::TaskRecord task = wire::read_task(reader);
      const auto last = ByteReader(task.arguments.last(8)).get<std::int64_t>();
      const bool is_bad = last >= bad_row && last - task.rows < bad_row;
      is_bad ? on_bad(task, head->options) : end(task, Outcome::value, task.arguments);
    }
  }

  /// Unlike `answer`, it leaves the outbox alone.
  void end(const wire::TaskRecord& task, Outcome outcome, ByteSpan payload = {}) {
    const wire::ResultRecord result{.task = task.task, .outcome = outcome, .payload = payload};
    core.on_envelope(envelope_with(wire::Results{{}, "w"}, result), {});
  }
  void fail(const wire::TaskRecord& task, FailureKind kind) {
    Buffer payload;
    wire::encode_failure(payload, {kind, "bad"});
    end(task, Outcome::failure, payload.span());
  }

  [[nodiscard]] std::vector<std::int64_t> wrong_rows() const {
    std::vector<std::int64_t> wrong;
    ByteReader reader(ticket.map->plan.results().columns.at(0).slice(0, rows).data);
    for (std::int64_t row = 0; row < rows; ++row) {
      if (reader.get<std::int64_t>() != row) wrong.push_back(row);
    }
    return wrong;
  }

  Ticket ticket{&kernel};
};

}  // namespace

TEST_CASE("a suspect piece goes in parts and then singly, and the guilty row fails alone") {
  MapRig rig;
  std::vector<int> losses;
  std::vector<std::uint32_t> sizes;
  rig.run([&](const wire::TaskRecord& task, const wire::RunOptions& options) {
    losses.push_back(options.losses);
    sizes.push_back(task.rows);
    task.rows > 1 ? rig.end(task, Outcome::suspect) : rig.fail(task, FailureKind::crashed);
  });
  REQUIRE(losses == std::vector{0, 1, 2});
  CHECK(sizes[1] * sizes[1] <= sizes[0]);
  CHECK(rig.wrong_rows() == std::vector{bad_row});
  CHECK(rig.ticket.cause() == Failure{FailureKind::crashed, "row 1234: k: bad"});
}

TEST_CASE("a hanging row is given the whole timeout only once") {
  MapRig rig({.timeout_s = 5});
  std::vector<double> waits_s;
  rig.run([&](const wire::TaskRecord& task, const wire::RunOptions& options) {
    waits_s.push_back(options.timeout_s);
    rig.fail(task, FailureKind::timeout);
  });
  CHECK(waits_s == std::vector{0.05, 5.0});
  CHECK(rig.wrong_rows() == std::vector{bad_row});
}

TEST_CASE("no row fails for the time that its piece took") {
  MapRig rig({.timeout_s = 5});
  rig.run([&](const wire::TaskRecord& task, const wire::RunOptions& options) {
    constexpr double slow_row_s = 4.9;
    if (options.timeout_s < slow_row_s) return rig.fail(task, FailureKind::timeout);
    rig.end(task, Outcome::value, task.arguments);
  });
  CHECK_FALSE(rig.ticket.cause());
  CHECK(rig.wrong_rows().empty());
}

TEST_CASE("a piece whose stored result is lost on its way runs again") {
  MapRig rig;
  const bool loses_scheduler = GENERATE(false, true);
  Ids runs;
  rig.run([&](const wire::TaskRecord& task, const wire::RunOptions& /*options*/) {
    runs.push_back(task.task);
    if (runs.size() > 1) return rig.end(task, Outcome::value, task.arguments);
    rig.end(task, Outcome::stored);
    rig.core.on_envelope(envelope_with(wire::Fetch{{{}, task.task}}), {});
    if (!loses_scheduler)
      return rig.core.on_envelope(envelope_with(wire::WantValue{task.task}), {});
    rig.core.start_over({});
    rig.core.on_envelope(envelope_with(wire::Welcome(rig.core.terms().value())), {});
  });
  REQUIRE(runs.size() == 2);
  CHECK((runs[0] == runs[1]) == loses_scheduler);
  CHECK(rig.carrier.dropped == Ids{runs[0]});
  CHECK(rig.wrong_rows().empty());
}
