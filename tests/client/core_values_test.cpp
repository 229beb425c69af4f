// The client's state machine with values that tasks name, in each order that messages may cross.
#include <catch2/catch.hpp>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::detail;
using namespace kernelcast::testing;
using wire::Outcome;

namespace {

void answer_failure(ClientRig& rig, wire::TaskId task, const std::string& message) {
  Buffer payload;
  wire::encode_failure(payload, {FailureKind::crashed, message});
  rig.answer(task, Outcome::failure, payload.span());
}

/// `second` needs `first`, and is of another kernel.
struct Pair : ClientRig {
  Pair() {
    submit(*first, "a");
    submit(second, "b", {{first.get()}});
    tasks = sent();
    REQUIRE(named_by(tasks.at(1)) == Ids{tasks.at(0).task});
  }
  void drop_first() {
    core.abandon(*first, {});
    first.reset();
  }

  RemoteKernel other{nullptr, {.name = "other"}, wire::KernelRef{2}, false};
  std::unique_ptr<Ticket> first = std::make_unique<Ticket>(&kernel);
  Ticket second{&other};
  std::vector<wire::TaskRecord> tasks;
};

}  // namespace

TEST_CASE("a small result that crosses its dependant is sent back when asked for") {
  Pair rig;
  if (GENERATE(false, true)) {
    rig.drop_first();
    CHECK(rig.said().take_frees() == Ids{1});
  }
  rig.echo(rig.tasks[0]);
  rig.receive(wire::WantValue{1});
  CHECK(text_of(rig.inbox.take<wire::Put>().content.span()) == "a");
  CHECK(rig.inbox.take_frees() == Ids{1});
  rig.echo(rig.tasks[1]);
  if (rig.first) rig.drop_first();
  CHECK(rig.said().empty());
  CHECK(rig.core.values() == 0);
}

TEST_CASE("a dependant gets the first cause though the futures between have gone") {
  Pair rig;
  Ticket third{&rig.other};
  rig.submit(third, "c", {{&rig.second}});
  rig.drop_first();
  rig.core.abandon(rig.second, {});
  answer_failure(rig, 1, "crashed");
  rig.answer_inherited(2, 1);
  rig.answer_inherited(3, 2);
  CHECK(third.cause() == Failure{FailureKind::crashed, "k: crashed"});
  CHECK(rig.core.values() == 0);
}

TEST_CASE("a failure that crosses its dependant is answered by a Cancel") {
  Pair rig;
  answer_failure(rig, 1, "crashed");
  rig.receive(wire::WantValue{1});
  CHECK(rig.inbox.take_cancels() == Ids{1});
  Ticket late{&rig.other};
  rig.submit(late, "c", {{rig.first.get()}});
  CHECK(late.cause()->message == "k: crashed");
  CHECK(rig.said().empty());
}

TEST_CASE("a value that is wanted after all who knew of it have gone is answered by a Cancel") {
  Pair rig;
  rig.echo(rig.tasks[0]);
  rig.core.cancel(rig.second, {});
  rig.drop_first();
  rig.said().clear();
  rig.receive(wire::WantValue{1});
  CHECK(rig.inbox.take_cancels() == Ids{1});
}

TEST_CASE("a freed task is left to the scheduler when its last dependant goes") {
  Pair rig;
  rig.drop_first();
  rig.core.cancel(rig.second, {});
  CHECK(rig.said().take_frees() == Ids{1});
  CHECK(rig.inbox.take_cancels() == Ids{2});
  CHECK(rig.core.values() == 1);
  rig.answer(1, Outcome::unwanted);
  CHECK(rig.inbox.empty());
  CHECK(rig.core.values() == 0);
}

TEST_CASE("a kernel stays held while a task whose future has gone may need it") {
  ClientRig rig;
  const RemoteKernel kernel(nullptr, {.name = "brief"}, rig.core.offer({}, {}, false).ref, false);
  Ticket first{&kernel};
  Ticket second{&rig.kernel};
  rig.submit(first, "a");
  rig.submit(second, "b", {{&first}});
  rig.core.abandon(first, {});
  rig.said().clear();
  rig.core.release(kernel.ref());
  CHECK(rig.said().empty());
  rig.answer(1, Outcome::unwanted);
  rig.answer(2, Outcome::value);
  CHECK(rig.inbox.take<wire::Release>().kernel == kernel.ref());
}

TEST_CASE("a stored result is fetched once when wanted and stays until its future goes") {
  ClientRig rig;
  Ticket ticket{&rig.kernel};
  rig.submit(ticket, "a");
  rig.said().clear();
  rig.answer(1, Outcome::stored);
  CHECK(ticket.done);
  CHECK(rig.inbox.empty());
  rig.core.want(ticket, {});
  rig.core.want(ticket, {});
  CHECK(rig.said().take<wire::Get>().task == 1);
  rig.receive(wire::Fetch{{{}, 1}});
  rig.core.on_fetched(1, {}, "no route", {});
  CHECK(rig.said().take<wire::Moved>().trouble == "no route");
  CHECK_FALSE(ticket.is_here());

  SECTION("from elsewhere") {
    rig.receive(wire::Fetch{{{}, 1}});
    CHECK(rig.carrier.fetched == Ids{1, 1});
    rig.core.on_fetched(1, {Bytes::copy_of(bytes_of("large"))}, "", {});
    CHECK(rig.said().take<wire::Moved>().trouble.empty());
    CHECK(text_of(ticket.payload()) == "large");
  }
  SECTION("or is lost") {
    rig.receive(wire::Lost{1, {FailureKind::cluster, "its worker died"}});
    CHECK(ticket.stored->lost->message == "k: its worker died");
  }
  CHECK(ticket.is_here());
  CHECK(rig.said().empty());
  rig.core.abandon(ticket, {});
  CHECK(rig.said().take_frees() == Ids{1});
  CHECK(rig.core.values() == 0);
}

TEST_CASE("arguments larger than the window go alone and their push ends with their task") {
  ClientRig rig;
  Ticket small{&rig.kernel};
  Ticket huge{&rig.kernel};
  Call call{{}, rig.large(2 * wire::mebibyte)};
  rig.submit(small, "a");
  CHECK_FALSE(rig.core.has_room(call));
  rig.echo(rig.sent().at(0));
  REQUIRE(rig.core.has_room(call));
  rig.core.submit(huge, call, {});
  const auto put = rig.said().take<wire::Put>();
  CHECK(put.content.empty());
  CHECK(named_by(rig.sent().at(0)) == Ids{put.value.task});
  CHECK(rig.inbox.take_frees() == Ids{put.value.task});
  CHECK_FALSE(rig.core.has_room(call_of("b")));
  CHECK_FALSE(rig.core.has_room(rig.large(wire::large_value_bytes)));

  SECTION("cancelled") {
    rig.core.cancel(huge, {});
    CHECK(rig.carrier.dropped == rig.carrier.pushed);
  }
  SECTION("a push that keeps failing") {
    while (rig.said().take_cancels().empty()) {
      REQUIRE(std::cmp_less_equal(rig.carrier.pushed.size(), Transfers::most_push_troubles));
      rig.inbox.clear();
      rig.core.on_pushed(put.value.task, "no memory");
      CHECK(rig.said().take<wire::Moved>().trouble == "no memory");
      rig.receive(wire::WantValue{put.value.task});
    }
    rig.answer_inherited(huge.task, put.value.task);
    CHECK_THAT(huge.cause()->message, Catch::Contains("no memory"));
  }
  CHECK(rig.core.has_room(call_of("b")));
  CHECK(rig.core.has_room(rig.large(wire::large_value_bytes)));
  CHECK(rig.core.values() == 0);
}

TEST_CASE("only a few large values are pushed at once, however wide the window") {
  ClientRig rig({wire::default_window_bytes, wire::max_task_bytes});
  std::deque<Ticket> puts;
  const Call call{{}, rig.large(wire::large_value_bytes)};
  while (puts.size() < 1000 && rig.core.has_room(call.arguments)) {
    rig.core.put(puts.emplace_back(), {{}, call.arguments.large});
  }
  CHECK(puts.size() == Window::most_pushes);
  CHECK_FALSE(rig.core.has_room(call));
  rig.core.on_pushed(puts.front().task, "");
  CHECK(rig.core.has_room(call));
}

TEST_CASE("small puts and cancelled tasks are held back while the scheduler doesn't read") {
  ClientRig rig;
  const std::string content(100'000, 'x');
  const bool puts = GENERATE(false, true);
  const auto has_room = [&] {
    return puts ? rig.core.has_room(Packed{}) : rig.core.has_room(call_of(""));
  };
  std::size_t sent_bytes = 0;
  for (; has_room() && sent_bytes < 2 * Backlog::most_bytes; sent_bytes += content.size()) {
    Ticket ticket{puts ? nullptr : &rig.kernel};
    puts ? rig.core.put(ticket, {Buffer(bytes_of(content))}) : rig.submit(ticket, content);
    rig.core.abandon(ticket, {});
  }
  CHECK(sent_bytes < Backlog::most_bytes + content.size());

  rig.core.want_room();
  rig.core.take_news();
  for (rig.said(); !rig.inbox.next_is<wire::StatusRequest>(); rig.inbox.take_cancels()) {
    puts ? void(rig.inbox.take<wire::Put>()) : void(rig.inbox.take<wire::Tasks>());
    rig.inbox.take_frees();
  }
  const wire::RequestId request = rig.inbox.take<wire::StatusRequest>().request;
  rig.inbox.clear();
  rig.receive(wire::StatusReply{request});
  CHECK(rig.core.take_news());
  CHECK(has_room());
  CHECK(rig.inbox.take<wire::StatusRequest>().request > request);
}

TEST_CASE("a map goes on for its dependants and they leave room for its pieces") {
  ClientRig rig({20 * wire::window_cost_bytes(16), 100});
  auto map = std::make_unique<Ticket>(&rig.kernel);
  map->map = std::make_shared<Ticket::Map>(plan_over(50));
  rig.core.start_map(*map, {});
  auto pieces = rig.sent();
  std::deque<Ticket> dependants;
  const std::vector<Need> needs{{map.get()}};
  while (rig.core.has_room(call_of("", needs)))
    rig.submit(dependants.emplace_back(&rig.kernel), "", needs);
  const auto waiting = rig.sent();
  REQUIRE(waiting.size() > 1);
  CHECK(named_by(waiting.front()) == named_by(waiting.back()));
  rig.core.abandon(*map, {});
  map.reset();

  SECTION("to its end") {
    const wire::WantValue want{named_by(waiting.front()).at(0)};
    const bool is_asked_early = GENERATE(false, true);
    if (is_asked_early) rig.receive(want);
    for (; !pieces.empty(); pieces = rig.sent()) {
      for (const auto& piece : pieces) rig.echo(piece);
    }
    if (!is_asked_early) {
      CHECK(rig.inbox.empty());
      rig.receive(want);
    }
    const auto put = rig.inbox.take<wire::Put>();
    CHECK(Ids{put.value.task} == named_by(waiting.front()));
    CHECK(put.size_bytes == 8 + (50 * 8));
    for (const auto& task : waiting) rig.echo(task);
  }
  SECTION("until the last has gone") {
    rig.receive(wire::WantValue{named_by(waiting.front()).at(0)});
    for (Ticket& dependant : dependants) rig.core.cancel(dependant, {});
    const Ids cancelled = rig.said().take_cancels();
    CHECK(cancelled.size() == waiting.size() + pieces.size() + 1);
    CHECK(std::ranges::count(cancelled, named_by(waiting.front()).at(0)) == 1);
  }
  CHECK(rig.core.values() == 0);
}

TEST_CASE("leaving fetches only the stored results that were never passed on") {
  Pair rig;
  rig.answer(1, Outcome::stored);
  rig.answer(2, Outcome::stored);
  const Failure closed{FailureKind::cancelled, "the client was closed"};
  rig.core.leave(closed, {});
  CHECK(rig.said().take<wire::Get>().task == 2);
  CHECK(rig.inbox.empty());
  CHECK(rig.core.rescuing());
  rig.receive(wire::Fetch{{{}, 2}});
  rig.core.on_fetched(2, {Bytes::copy_of(bytes_of("large"))}, "", {});
  CHECK_FALSE(rig.core.rescuing());
  rig.core.close(closed);
  CHECK(text_of(rig.second.payload()) == "large");
  CHECK_THAT(rig.first->stored->lost->message, Catch::Contains("passed to another task"));
}
