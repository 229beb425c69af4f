// What becomes of the values and running tasks that a worker brings from an earlier connection.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

/// A scheduler that has just restarted, as far as it can tell: the client is known by name only.
struct Restarted : GraphRig {
  Restarted() { leave("me"); }
};

}  // namespace

TEST_CASE("after a restart values stay where they are and the rest are freed") {
  Restarted rig;
  rig.return_worker("a", {1, 2, 3});
  rig.return_worker("b", {1});
  CHECK(rig.news("b") == "free 1");
  rig.add_client("me");
  rig.hold(1);
  rig.submit(4, {1, 2});
  CHECK(rig.news("a") == "run 4");
  rig.resume();
  CHECK(rig.news("a") == "free 3");
  CHECK(rig.news("me").empty());

  SECTION("and a put that was only there is asked for if that worker goes") {
    rig.leave("a");
    CHECK(rig.news("me") == "want 1, want 2");
  }
}

TEST_CASE("a task whose result is a remnant ends at once and needs no inputs") {
  Restarted rig;
  rig.return_worker("a", {2});
  rig.add_client("me");
  SECTION("plain") { rig.submit(2, {1}); }
  SECTION("memoized") { rig.submit_memoized(2, 'x'); }
  SECTION("a piece of a map") { rig.submit_piece(2, 100); }
  rig.get(2);
  CHECK(rig.news("me") == "stored 2, fetch 2 from a");
  CHECK(rig.news("a").empty());
}

TEST_CASE("a running task is claimed without its kernel or its inputs") {
  Restarted rig;
  rig.compiles = false;
  rig.return_worker("a", {}, {2});
  rig.add_client("me");
  SECTION("plain") { rig.submit(2, {1}); }
  SECTION("memoized") { rig.submit_memoized(2, 'x', {1}); }
  rig.resume();
  CHECK(rig.news("a") == "claim 2");
  rig.finish("a", 2);
  rig.finish("a", 2);
  CHECK(rig.news("me") == "value 2");
  CHECK(rig.is_empty());
}

TEST_CASE("a claimed task that has to start again gets its inputs then") {
  Restarted rig;
  rig.return_worker("a", {}, {2});
  rig.add_client("me");
  rig.submit(2, {1});
  rig.add_worker("b");
  rig.leave("a");
  CHECK(rig.news("me") == "want 1");
  rig.put_small(1);
  CHECK(rig.news("b") == "put 1, run 2");
}

TEST_CASE("a running remnant takes a slot until nobody can want it") {
  Restarted rig;
  rig.return_worker("a", {2}, {1});
  rig.add_worker("b");
  rig.add_client("you");
  rig.client = "you";
  rig.submit(7);
  CHECK(rig.news("b") == "run 7");
  rig.client = "me";
  SECTION("its client resumes") {
    rig.add_client("me");
    rig.resume();
  }
  SECTION("its client stays away") {
    rig.wait(wire::remnant_patience - std::chrono::seconds(1));
    CHECK(rig.news("a").empty());
    rig.wait(std::chrono::seconds(1));
  }
  CHECK(rig.news("a") == "cancel 1, free 2");
}

TEST_CASE("remnants go with a worker that leaves again") {
  Restarted rig;
  rig.return_worker("a", {1}, {2});
  rig.leave("a");
  rig.add_worker("b");
  rig.add_client("me");
  rig.submit(2);
  rig.submit(3, {1});
  CHECK(rig.news("b") == "run 2");
  CHECK(rig.news("me") == "want 1");
}

TEST_CASE("a worker that was given up comes back with a task") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.leave("a");
  SECTION("that still waits and no such loss counts") {
    for (int round = 0; round < 5; ++round) {
      rig.return_worker("a", {}, {1});
      CHECK(rig.news("a") == "claim 1");
      rig.leave("a");
    }
    CHECK(rig.news("me").empty());
  }
  SECTION("that runs elsewhere") {
    rig.add_worker("b");
    rig.return_worker("a", {}, {1});
    CHECK(rig.news("a") == "cancel 1");
  }
  SECTION("that it has finished while it runs elsewhere") {
    rig.add_worker("b");
    rig.return_worker("a", {1});
    rig.store("b", 1);
    CHECK(rig.news("b") == "run 1, cancel 1, free 1");
    CHECK(rig.news("me") == "stored 1");
  }
  SECTION("that has ended elsewhere") {
    rig.add_worker("b");
    rig.store("b", 1);
    rig.return_worker("a", {1});
    CHECK(rig.news("a") == "free 1");
    CHECK(rig.news("me") == "stored 1");
  }
}

TEST_CASE("a remnant that comes after a WantValue makes the answer needless") {
  GraphRig rig;
  rig.submit(2, {1});
  REQUIRE(rig.news("me") == "want 1");
  rig.return_worker("a", {1});
  SECTION("a Redo") { rig.redo(1); }
  SECTION("a Put") {
    rig.announce_large(1);
    rig.free(1);
  }
  rig.finish("a", 2);
  CHECK(rig.news("a").starts_with("run 2, free 1"));
  CHECK(rig.is_empty());
}

TEST_CASE("a worker's new connection takes the place of its old one and nothing is lost") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit(1);
  rig.store("a", 1);
  rig.submit(2, {1});
  const wire::PeerId old_peer = rig.peer("a");
  rig.return_worker("a", {1}, {2});
  CHECK(rig.news("a") == "claim 2");
  CHECK(rig.core.status().workers.size() == 1);
  rig.core.on_closed(old_peer, rig.now);
  rig.finish("a", 2);
  rig.get(1);
  CHECK(rig.news("me") == "stored 1, value 2, fetch 1 from a");

  wire::WorkerHello earlier = rig.core.state().workers.at(rig.peer("a")).hello;
  earlier.generation = 0;
  CHECK_THROWS_WITH(rig.core.on_envelope(wire::PeerId{99}, envelope_with(earlier), rig.now),
                    Contains("later connection"));
}

TEST_CASE("a finished remnant isn't claimed beside a task that is on trial") {
  Restarted rig;
  rig.add_worker("a");
  rig.leave("a");
  rig.send("a", wire::WorkerHello{.name = "a", .slots = 2, .remnants = {{rig.value(1), 0, 0}}});
  rig.add_client("you");
  rig.client = "you";
  rig.options.losses = 2;
  rig.submit(7);
  rig.answer_probe("a");
  REQUIRE(rig.news("a") == "probe, run 7");
  rig.client = "me";
  rig.options = {};
  rig.add_client("me");
  rig.submit(1);
  CHECK(rig.news("a") == "cancel 1");
}
