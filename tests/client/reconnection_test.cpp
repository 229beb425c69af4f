// The client's state machine across a lost connection, in each order that events may come.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;
using wire::Outcome;

namespace {

/// The IDs in the Hold that opens what the client has to say, after its hello.
Ids take_holds(ClientRig& rig) {
  rig.core.on_envelope(envelope_with(wire::Welcome(rig.core.terms().value())), {});
  const Bytes envelope = envelopes_of(rig.core.outbox()).at(0);
  ByteReader reader(envelope.span());
  wire::read_message(reader);
  const wire::Received hold = wire::read_message(reader);
  Ids ids;
  if (!std::holds_alternative<wire::Hold>(hold.message)) return ids;
  for (ByteReader records(hold.records); !records.done();) {
    ids.push_back(records.get<wire::TaskId>());
  }
  return ids;
}

}  // namespace

TEST_CASE("unfinished tasks are sent again as they were, in order, and end once") {
  ClientRig rig;
  std::deque<Ticket> tickets;
  for (std::size_t size_bytes = 0; size_bytes < 200; ++size_bytes) {
    const std::string arguments(size_bytes, static_cast<char>(size_bytes));
    std::vector<Need> needs;
    if (size_bytes % 3 == 2) needs.push_back({&tickets.back()});
    Call call = call_of(arguments, needs);
    call.options.priority = static_cast<std::int32_t>(size_bytes / 100);
    if (size_bytes % 2 == 1) call.description.append(bytes_of("memo"));
    rig.core.submit(tickets.emplace_back(&rig.kernel), call, {});
  }
  const auto before = rig.sent();
  rig.echo(before.at(0));
  rig.reconnect();
  const auto after = rig.sent();
  rig.inbox.take<wire::Resumed>();
  CHECK(rig.inbox.empty());

  REQUIRE(ids_of(after) == ids_of(std::vector(before.begin() + 1, before.end())));
  for (std::size_t size_bytes = 1; const wire::TaskRecord& task : after) {
    CHECK(text_of(task.arguments) == std::string(size_bytes, static_cast<char>(size_bytes)));
    CHECK(text_of(task.description) == (size_bytes % 2 == 1 ? "memo" : ""));
    CHECK(named_by(task) == (size_bytes % 3 == 2 ? Ids{task.task - 1} : Ids{}));
    rig.echo(task);
    rig.answer(task.task, Outcome::value, bytes_of("again"));
    CHECK(tickets.at(size_bytes).payload().size() == size_bytes);
    ++size_bytes;
  }
}

TEST_CASE("a client with work waits for the slots that it knew, but not for ever") {
  ClientRig rig;
  rig.receive(wire::Capacity{4});
  Ticket ticket{&rig.kernel};
  rig.submit(ticket, "a");
  rig.reconnect();
  rig.receive(wire::Capacity{2});
  // A connection that ends before it has resumed doesn't lower what it waits for.
  rig.reconnect();
  rig.receive(wire::Capacity{2});
  CHECK(rig.core.connected());
  REQUIRE(rig.core.deadline() == Time() + wire::resume_patience);
  rig.core.advance(Time() + (wire::resume_patience / 2));
  CHECK(rig.said().empty());

  SECTION("they come") { rig.receive(wire::Capacity{4}); }
  SECTION("they don't") { rig.core.advance(Time() + wire::resume_patience); }
  CHECK(ids_of(rig.sent()) == Ids{ticket.task});
  rig.inbox.take<wire::Resumed>();
  CHECK_FALSE(rig.core.deadline());
}

TEST_CASE("an idle client resumes at once, under a later generation") {
  ClientRig rig;
  rig.receive(wire::Capacity{4});
  rig.core.start_over({});
  rig.core.start_over({});
  CHECK(rig.core.welcomed());
  CHECK_FALSE(rig.core.connected());
  CHECK(rig.said().take<wire::ClientHello>().generation == 2);
  rig.receive(wire::Welcome{});
  rig.inbox.take<wire::Resumed>();
}

TEST_CASE("what comes and goes without a connection leaves nothing behind") {
  ClientRig rig;
  rig.core.start_over({});
  for (int round = 0; round < 1000; ++round) {
    Ticket put;
    Ticket task{&rig.kernel};
    rig.core.put(put, {Buffer(bytes_of(std::string(100'000, 'x')))});
    REQUIRE(rig.core.has_room(call_of("a")));
    rig.submit(task, "a", {{&put}});
    rig.core.cancel(task, {});
    REQUIRE(task.done);
    rig.core.abandon(put, {});
    rig.core.release(rig.core.offer({}, {}, false).ref);
  }
  CHECK(rig.core.values() == 0);
  rig.welcome_again();
  rig.inbox.take<wire::Resumed>();
  CHECK(rig.inbox.empty());
}

TEST_CASE("the window holds across a reconnection") {
  ClientRig rig({2 * wire::window_cost_bytes(1), 100});
  Ticket first{&rig.kernel};
  Ticket second{&rig.kernel};
  rig.submit(first, "a");
  rig.core.start_over({});
  rig.submit(second, "b");
  CHECK_FALSE(rig.core.has_room(call_of("c")));
  rig.welcome_again();
  CHECK_FALSE(rig.core.has_room(call_of("c")));
  rig.echo(rig.sent().at(1));
  CHECK(rig.core.has_room(call_of("c")));
}

TEST_CASE("only puts and stored results that have a future are held again") {
  ClientRig rig;
  Ticket put;
  Ticket dropped;
  Ticket stored{&rig.kernel};
  Ticket user{&rig.kernel};
  Ticket late;
  rig.core.put(put, {Buffer(bytes_of("put"))});
  rig.core.put(dropped, {Buffer(bytes_of("dropped"))});
  rig.submit(stored, "a");
  rig.answer(stored.task, Outcome::stored);
  rig.submit(user, "b", {{&dropped}});
  rig.core.abandon(dropped, {});
  rig.inbox.clear();
  rig.core.start_over({});
  rig.core.put(late, rig.large(wire::large_value_bytes));
  CHECK(rig.carrier.pushed.empty());
  CHECK(take_holds(rig) == Ids{put.task, stored.task, late.task});

  rig.receive(wire::WantValue{put.task});
  CHECK(text_of(rig.inbox.take<wire::Put>().content.span()) == "put");
  rig.receive(wire::WantValue{dropped.task});
  CHECK(text_of(rig.inbox.take<wire::Put>().content.span()) == "dropped");
  CHECK(rig.inbox.take_frees() == Ids{dropped.task});
  rig.receive(wire::WantValue{late.task});
  CHECK(rig.inbox.take<wire::Put>().size_bytes == wire::large_value_bytes);
  CHECK(rig.carrier.last_pushed == std::string(wire::large_value_bytes, 'x'));
  CHECK(rig.inbox.empty());
}

TEST_CASE("a task whose future has gone is freed again after its dependants have named it") {
  ClientRig rig;
  Ticket first{&rig.kernel};
  Ticket second{&rig.kernel};
  rig.submit(first, "a");
  rig.submit(second, "b", {{&first}});
  const bool is_connected = GENERATE(false, true);
  if (!is_connected) rig.core.start_over({});
  rig.core.abandon(first, {});
  rig.reconnect();
  CHECK(ids_of(rig.sent()) == Ids{1, 2});
  CHECK(rig.inbox.take_frees() == Ids{1});
  rig.inbox.take<wire::Resumed>();
}

TEST_CASE("pushes that fail with their scheduler don't count against the value") {
  ClientRig rig;
  Ticket put;
  rig.core.put(put, rig.large(wire::large_value_bytes));
  for (int round = 0; round < 2 * Transfers::most_push_troubles; ++round) {
    const bool is_reported_late = round % 2 == 0;
    if (!is_reported_late) rig.core.on_pushed(put.task, "the scheduler has gone");
    rig.reconnect();
    if (is_reported_late) rig.core.on_pushed(put.task, "the scheduler has gone");
    rig.said().clear();
    rig.receive(wire::WantValue{put.task});
    CHECK(rig.inbox.take<wire::Put>().size_bytes == wire::large_value_bytes);
  }
  rig.core.on_pushed(put.task, "");
  CHECK(rig.core.has_room(rig.large(wire::mebibyte)));
}

TEST_CASE("many large puts are pushed again a few at a time") {
  ClientRig rig({wire::default_window_bytes, wire::max_task_bytes});
  rig.core.start_over({});
  std::deque<Ticket> puts(2 * Window::most_pushes);
  for (Ticket& put : puts) rig.core.put(put, rig.large(wire::large_value_bytes));
  rig.welcome_again();
  for (const Ticket& put : puts) rig.receive(wire::WantValue{put.task});
  CHECK(rig.carrier.pushed.size() == Window::most_pushes);
  rig.core.abandon(puts.back(), {});
  for (const Ticket& put : puts) rig.core.on_pushed(put.task, "");
  CHECK(rig.carrier.pushed.size() == puts.size() - 1);
}

TEST_CASE("a fetch is asked for again, and the report of the earlier one is ignored") {
  ClientRig rig;
  Ticket ticket{&rig.kernel};
  rig.submit(ticket, "a");
  rig.answer(1, Outcome::stored);
  rig.core.want(ticket, {});
  rig.receive(wire::Fetch{{{}, 1}});
  if (GENERATE(false, true)) rig.core.leave({FailureKind::cancelled, "closed"}, {});
  rig.reconnect();
  CHECK(rig.carrier.dropped == Ids{1});
  rig.core.on_fetched(1, {}, "its holder has gone", {});
  rig.said().take<wire::Hold>();
  CHECK(rig.inbox.take<wire::Get>().task == 1);
  rig.inbox.take<wire::Resumed>();
  CHECK(rig.inbox.empty());

  rig.receive(wire::Fetch{{{}, 1}});
  rig.core.on_fetched(1, {Bytes::copy_of(bytes_of("large"))}, "", {});
  CHECK(text_of(ticket.payload()) == "large");
  CHECK_FALSE(rig.core.rescuing());
}

TEST_CASE("only unanswered requests are asked again, and a Publish waits for its definition") {
  ClientRig rig;
  const wire::Identity identity{.id = digest_of(bytes_of("body"))};
  const auto offered = rig.core.offer(identity, Bytes::copy_of(bytes_of("body")), true);
  rig.receive(wire::Done{offered.request});
  const auto unconfirmed = rig.core.offer({}, {}, true);
  const wire::RequestId answered = rig.core.ask(wire::StatusRequest{});
  rig.receive(wire::StatusReply{answered});
  rig.core.abandon(rig.core.ask(wire::Explain{}));
  const wire::RequestId publish = rig.core.ask(wire::Publish{.name = "k", .identity = identity});
  rig.core.start_over({});
  const wire::RequestId lookup = rig.core.ask(wire::Lookup{});
  rig.core.stop_cluster();
  rig.reconnect();

  const auto again = rig.inbox.take<wire::Offer>();
  CHECK(again.kernel == offered.ref);
  CHECK(rig.inbox.take<wire::Offer>().request == unconfirmed.request);
  CHECK(rig.inbox.take<wire::Lookup>().request == lookup);
  rig.inbox.take<wire::Stop>();
  rig.inbox.take<wire::Resumed>();
  rig.receive(wire::Want{identity.id});
  CHECK(text_of(rig.inbox.take<wire::Upload>().body.span()) == "body");
  CHECK(rig.inbox.empty());
  rig.receive(wire::Done{again.request});
  CHECK(rig.inbox.take<wire::Publish>().request == publish);
  rig.receive(wire::Done{unconfirmed.request});
  CHECK(rig.inbox.empty());
  CHECK(rig.core.take_reply(unconfirmed.request));
  CHECK(rig.core.take_reply(answered));
}

TEST_CASE("a caller that waits for a receipt is let on when the connection ends") {
  ClientRig rig;
  while (rig.core.has_room(Packed{})) {
    Ticket put;
    rig.core.put(put, {Buffer(bytes_of(std::string(100'000, 'x')))});
    rig.core.abandon(put, {});
  }
  rig.core.want_room();
  rig.core.take_news();
  rig.core.start_over({});
  CHECK(rig.core.take_news());
  CHECK(rig.core.has_room(Packed{}));
}

TEST_CASE("closing without a connection ends every future, and nothing is said afterwards") {
  ClientRig rig;
  Ticket stored{&rig.kernel};
  Ticket unfinished{&rig.kernel};
  rig.submit(stored, "a");
  rig.answer(stored.task, Outcome::stored);
  rig.submit(unfinished, "b");
  rig.core.start_over({});
  rig.core.close({FailureKind::cluster, "the scheduler stayed away"});
  CHECK(unfinished.failure->message == "the scheduler stayed away");
  CHECK_THAT(stored.stored->lost->message, Catch::Contains("stayed away"));
  CHECK(rig.core.lineage_bytes() == 0);
  rig.core.start_over({});
  CHECK(rig.core.outbox().empty());
}
