// What the client's state machine keeps so that lost values can be made again, and for how long.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;
using wire::Outcome;

namespace {

/// x = step(x), of which only the last has a future.
struct Chain : ClientRig {
  explicit Chain(std::size_t max_lineage_bytes = wire::max_lineage_bytes)
      : ClientRig({wire::mebibyte, wire::mebibyte}, max_lineage_bytes) {
    core.put(*last, {Buffer(bytes_of("seed"))});
  }

  void step(const RemoteKernel& with) {
    auto next = std::make_unique<Ticket>(&with);
    submit(*next, "step", {{last.get()}});
    core.abandon(*last, {});
    last = std::move(next);
    answer(last->task, Outcome::stored);
    inbox.clear();
  }
  wire::TaskRecord redo(wire::TaskId value) {
    receive(wire::WantValue{value});
    return inbox.take_tasks<wire::Redo>().at(0);
  }

  std::unique_ptr<Ticket> last = std::make_unique<Ticket>();
};

}  // namespace

TEST_CASE("a long chain is made again from its put, and goes with its last future") {
  Chain rig;
  constexpr wire::TaskId steps = 100'000;
  for (wire::TaskId step = 0; step < steps; ++step) rig.step(rig.kernel);
  CHECK(rig.core.values() == 1);

  wire::TaskId value = rig.last->task;
  for (wire::TaskId step = 0; step < steps; ++step) value = named_by(rig.redo(value)).at(0);
  rig.receive(wire::WantValue{value});
  CHECK(text_of(rig.inbox.take<wire::Put>().content.span()) == "seed");
  CHECK(rig.inbox.take_frees() == Ids{value});
  rig.core.abandon(*rig.last, {});
  CHECK(rig.core.lineage_bytes() == 0);
}

TEST_CASE("an endless chain stays within the limit, and spares the lineage of other values") {
  constexpr std::size_t most_bytes = 64 << 10;
  Chain rig(most_bytes);
  Ticket other{&rig.kernel};
  rig.submit(other, "other");
  rig.answer(other.task, Outcome::stored);
  std::size_t peak_bytes = 0;
  for (int step = 0; step < 2000; ++step) {
    rig.step(rig.kernel);
    peak_bytes = std::max(peak_bytes, rig.core.lineage_bytes());
  }
  CHECK(peak_bytes <= most_bytes);
  CHECK(peak_bytes > most_bytes / 2);
  CHECK(text_of(rig.redo(other.task).arguments) == "other");

  Ticket dependant{&rig.kernel};
  rig.submit(dependant, "a", {{rig.last.get()}});
  rig.said().clear();
  rig.receive(wire::WantValue{rig.last->task, "worker w left with its only copy"});
  CHECK(rig.inbox.take_cancels() == Ids{rig.last->task});
  rig.answer_inherited(dependant.task, rig.last->task);
  CHECK(dependant.cause() == rig.last->stored->lost);
  CHECK(dependant.cause()->kind == FailureKind::cluster);
  CHECK_THAT(dependant.cause()->message,
             Catch::Contains("k: ") && Catch::Contains("worker w left") && Catch::Contains("64K"));
}

TEST_CASE("large arguments count against the limit, and are pushed again for a Redo") {
  const bool fits = GENERATE(false, true);
  ClientRig rig({wire::mebibyte, wire::mebibyte}, wire::large_value_bytes * (fits ? 2 : 1));
  Ticket ticket{&rig.kernel};
  Call call{{}, rig.large(wire::large_value_bytes)};
  rig.core.submit(ticket, call, {});
  rig.core.on_pushed(1, "");
  rig.answer(ticket.task, Outcome::stored);
  rig.inbox.clear();
  rig.receive(wire::WantValue{ticket.task});
  if (!fits) {
    CHECK(rig.inbox.take_cancels() == Ids{ticket.task});
    CHECK(rig.core.lineage_bytes() == 0);
    return;
  }
  CHECK(named_by(rig.inbox.take_tasks<wire::Redo>().at(0)) == Ids{1});
  rig.receive(wire::WantValue{1});
  CHECK(rig.inbox.take<wire::Put>().content.empty());
  CHECK(rig.inbox.take_frees() == Ids{1});
  CHECK(rig.carrier.pushed == Ids{1, 1});
}

TEST_CASE("small results keep no lineage, and end that of their inputs") {
  Chain rig;
  rig.step(rig.kernel);
  Ticket small{&rig.kernel};
  rig.submit(small, "a", {{rig.last.get()}});
  rig.core.abandon(*rig.last, {});
  CHECK(rig.core.lineage_bytes() > 0);
  rig.answer(small.task, Outcome::value, bytes_of("small"));
  CHECK(rig.core.lineage_bytes() == 0);
}

TEST_CASE("a fetched result takes the place of the tasks behind it") {
  Chain rig;
  rig.step(rig.kernel);
  const wire::TaskId fetched = rig.last->task;
  rig.core.want(*rig.last, {});
  const std::string content(GENERATE(std::size_t{8}, wire::large_value_bytes), 'y');
  if (content.size() < wire::large_value_bytes) {
    // It has run again, and come out small.
    rig.receive(wire::Put{{{}, fetched}, content.size(), Bytes::copy_of(bytes_of(content))});
  } else {
    rig.receive(wire::Fetch{{{}, fetched}});
    rig.core.on_fetched(fetched, {Bytes::copy_of(bytes_of(content))}, "", {});
  }
  CHECK(text_of(rig.last->payload()) == content);
  CHECK(rig.core.lineage_bytes() == 0);
  rig.step(rig.kernel);
  rig.receive(wire::WantValue{fetched});
  CHECK(rig.inbox.take<wire::Put>().size_bytes == content.size());
}

TEST_CASE("an input whose future has gone is kept however and whenever it ends") {
  ClientRig rig;
  Ticket first{&rig.kernel};
  Ticket second{&rig.kernel};
  rig.submit(first, "a");
  rig.submit(second, "b", {{&first}});
  rig.core.abandon(first, {});
  const Outcome outcome = GENERATE(Outcome::value, Outcome::stored, Outcome::unwanted);
  // A worker may have kept the second's result from before a reconnection.
  const bool ends_last = GENERATE(false, true);
  if (ends_last) rig.answer(2, Outcome::stored);
  rig.answer(1, outcome, bytes_of("result"));
  if (!ends_last) rig.answer(2, Outcome::stored);
  CHECK(rig.core.values() == 1);
  rig.inbox.clear();
  rig.receive(wire::WantValue{1});
  if (outcome == Outcome::value) {
    CHECK(text_of(rig.inbox.take<wire::Put>().content.span()) == "result");
  } else {
    CHECK(text_of(rig.inbox.take_tasks<wire::Redo>().at(0).arguments) == "a");
  }
}

TEST_CASE("a kernel whose handle has gone is offered again while lineage needs it") {
  Chain rig;
  const wire::KernelRef ref = rig.core.offer({}, {}, false).ref;
  {
    const RemoteKernel brief(nullptr, {.name = "brief"}, ref, false);
    rig.step(brief);
    rig.step(rig.kernel);
  }
  rig.core.release(ref);
  CHECK(rig.said().empty());
  rig.reconnect();
  CHECK(rig.inbox.take<wire::Offer>().kernel == ref);
  rig.inbox.clear();

  rig.receive(wire::WantValue{2});
  CHECK(rig.inbox.take<wire::Redo>().kernel == ref);
  rig.receive(wire::Lost{2, {FailureKind::cluster, "it crashed when it ran again"}});
  rig.receive(wire::Lost{3, {FailureKind::cluster, "an input was lost"}});
  CHECK(rig.last->stored->lost->message == "brief: it crashed when it ran again");
  rig.core.abandon(*rig.last, {});
  CHECK(rig.said().take_frees() == Ids{3});
  CHECK(rig.inbox.take<wire::Release>().kernel == ref);
}
