// How lost values come back from their client, and what a new connection makes of an old one.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

/// Result 1 has gone with worker "a", and "b" is idle.
struct AfterLoss : GraphRig {
  AfterLoss() {
    add_worker("a");
    submit(1);
    store("a", 1);
    leave("a");
    add_worker("b");
    REQUIRE(news("me") == "stored 1");
  }
};

}  // namespace

TEST_CASE("a lost value is asked for once and only when it is needed") {
  AfterLoss rig;
  rig.get(1);
  rig.submit(2, {1});
  CHECK(rig.news("me") == "want 1");
  CHECK_THAT(rig.last_loss, Contains("worker a"));
  SECTION("and made again with no second result") {
    rig.redo(1);
    rig.store("b", 1);
    CHECK(rig.news("b") == "run 1, run 2");
    CHECK(rig.news("me") == "fetch 1 from b");
  }
  SECTION("and may come out small") {
    rig.redo(1);
    rig.finish("b", 1);
    rig.get(1);
    CHECK(rig.news("b") == "run 1, put 1, run 2");
    CHECK(rig.news("me") == "put 1, put 1");
  }
  SECTION("and may fail") {
    rig.redo(1);
    rig.fail("b", 1, FailureKind::crashed);
    CHECK(rig.news("me") == "lost 1, inherited 2 from 1");
    CHECK_THAT(rig.last_failure, Contains("worker a") && Contains("oops"));
  }
  SECTION("and may be beyond recovery") {
    rig.cancel(1);
    CHECK(rig.news("me") == "inherited 2 from 1");
    CHECK(rig.is_empty());
  }
  SECTION("and isn't made if it is no longer wanted") {
    rig.cancel(2);
    rig.free(1);
    rig.redo(1);
    CHECK(rig.news("b").empty());
    CHECK(rig.news("me").empty());
    CHECK(rig.is_empty());
  }
}

TEST_CASE("a Redo that crosses the end of its client's fetch gives way to the bytes") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(2);
  rig.store("a", 2);
  rig.get(2);
  rig.leave("a");
  rig.submit(3, {2});
  rig.wait(std::chrono::seconds(1));
  REQUIRE(rig.news("me") == "stored 2, fetch 2 from a, want 2");
  rig.redo(2, {1});
  rig.moved("me", 2);
  rig.cancel(1);
  CHECK(rig.news("me") == "want 1, want 2");
  rig.put_large(2);
  rig.add_worker("b");
  CHECK(rig.news("b") == "fetch 2 from scheduler, run 3");
}

TEST_CASE("a client that has a lost value's bytes puts them") {
  AfterLoss rig;
  rig.submit(2, {1});
  SECTION("after its Put") { rig.put_large(1); }
  SECTION("before its Put") {
    rig.pushed(1);
    rig.announce_large(1);
  }
  CHECK(rig.news("b") == "fetch 1 from scheduler, run 2");
}

TEST_CASE("the inputs of a task that is done again are asked for in turn") {
  GraphRig rig({.window_bytes = wire::window_cost_bytes(0)});
  rig.add_worker("a");
  rig.submit(4, {3});
  rig.redo(3, {2, 9});
  rig.put_large(9);
  rig.free(9);
  rig.redo(2, {1});
  SECTION("and are dropped afterwards") {
    rig.put_small(1);
    rig.free(1);
    rig.store("a", 2);
    rig.moved("a", 9);
    rig.store("a", 3);
    rig.finish("a", 4);
    CHECK(rig.news("me") == "want 3, want 2, want 9, want 1, value 4");
  }
  SECTION("and the first failure speaks for all") {
    rig.redo(1);
    rig.fail("a", 1);
    CHECK(rig.news("me").ends_with("lost 1, lost 2, lost 3, inherited 4 from 3"));
    CHECK_THAT(rig.last_failure, Contains("oops"));
  }
  CHECK(rig.is_empty());
}

TEST_CASE("a Redo can't close a cycle") {
  GraphRig rig;
  rig.submit(1, {2});
  CHECK_THROWS_WITH(rig.redo(2, {1}), Contains("a later one"));
}

TEST_CASE("a client's new connection takes the place of its old one") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  const wire::PeerId old_peer = rig.peer("me");
  const std::uint64_t size_bytes = GraphRig::large_bytes;
  const wire::ResultRecord late{.task = 1,
                                .attempt = rig.attempt_of(1),
                                .outcome = wire::Outcome::stored,
                                .payload = std::as_bytes(std::span(&size_bytes, 1))};
  rig.add_client("me");
  rig.submit(1);
  rig.resume();
  CHECK(rig.news("a") == "run 1, cancel 1, run 1");

  SECTION("which is heard no more") {
    CHECK_THROWS(
        rig.core.on_envelope(old_peer, envelope_with(wire::Cancel{}, wire::TaskId{1}), rig.now));
    rig.core.on_closed(old_peer, rig.now);
  }
  SECTION("which can't come back") {
    CHECK_THROWS_WITH(
        rig.core.on_envelope(wire::PeerId{99},
                             envelope_with(wire::ClientHello{rig.value(0).client}), rig.now),
        Contains("later connection"));
  }
  SECTION("whose result is ignored and freed") {
    rig.send("a", wire::Results{rig.value(0).client}, late);
    CHECK(rig.news("a").empty());
    rig.finish("a", 1);
    CHECK(rig.news("a") == "free 1");
  }
  rig.finish("a", 1);
  CHECK(rig.news("me") == "value 1");
}

TEST_CASE("word of a fetch for a client's old connection isn't taken for the new one's") {
  GraphRig rig;
  rig.add_worker("a");
  const auto send_all = [&] {
    rig.put_large(1);
    rig.submit(2, {1});
  };
  send_all();
  rig.add_client("me");
  send_all();
  CHECK(rig.news("a").ends_with("cancel 2, free 1, probe, fetch 1 from scheduler, run 2"));
  rig.moved("a", 1);
  CHECK(rig.core.status().tasks.running == 0);
  rig.answer_probe("a");
  rig.moved("a", 1);
  CHECK(rig.core.status().tasks.running == 1);
}
