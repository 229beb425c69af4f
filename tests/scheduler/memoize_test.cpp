// Memoized tasks: what runs, what is kept, and what answers the rest.
#include <catch2/catch.hpp>

#include "graph_rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE("a memoized result is on disk before its answer and answers the next like call") {
  GraphRig rig;
  rig.submit_memoized(1, 'x');
  CHECK(rig.storage.recalls.empty());
  rig.add_worker("a");
  rig.run_disk();
  rig.finish("a", 1);
  CHECK(rig.news("me").empty());
  rig.run_disk();
  rig.submit_memoized(2, 'x');
  rig.submit_memoized(3, 'y');
  rig.run_disk();
  CHECK(rig.news("me") == "value 1, memoized value 2");
  CHECK(rig.news("a") == "run 1, run 3");
  CHECK(rig.core.status().memoized == 1);
  CHECK(rig.core.status().tasks.done == 1);
}

TEST_CASE("a result that was made with other libraries isn't used") {
  GraphRig rig;
  rig.add_worker("a");
  rig.submit_memoized(1, 'x');
  rig.run_disk();
  rig.finish("a", 1);
  rig.run_disk();
  rig.leave("a");
  rig.add_worker("b", 1, digest_of(bytes_of("newer")));
  rig.submit_memoized(2, 'x');
  rig.run_disk();
  CHECK(rig.news("b") == "run 2");
}

TEST_CASE("identical tasks of two clients run once") {
  GraphRig rig;
  rig.add_worker("a", 2);
  rig.add_client("you");
  rig.submit_memoized(1, 'x');
  rig.client = "you";
  rig.submit_memoized(2, 'x');
  rig.client = "me";
  rig.run_disk();
  REQUIRE(rig.news("a") == "run 1");
  SECTION("with a small result") {
    rig.finish("a", 1);
    rig.run_disk();
    CHECK(rig.news("you") == "memoized value 2");
  }
  SECTION("with a large one") {
    rig.store("a", 1);
    CHECK(rig.news("a") == "push 1");
    rig.pushed(1);
    rig.run_disk();
    CHECK(rig.news("me") == "stored 1");
    rig.client = "you";
    rig.get(2);
    CHECK(rig.news("you") == "memoized stored 2, fetch 2 from scheduler");
  }
  SECTION("unless the first fails") {
    rig.fail("a", 1);
    CHECK(rig.news("a") == "run 2");
    CHECK(rig.storage.keeps.empty());
  }
  SECTION("or is cancelled") {
    rig.cancel(1);
    CHECK(rig.news("a") == "cancel 1, run 2");
  }
  SECTION("or is cancelled while its result is pulled") {
    rig.store("a", 1);
    rig.cancel(1);
    rig.pushed(1);
    CHECK(rig.news("a") == "push 1, free 1, probe, run 2");
  }
  SECTION("or its result can't be pulled") {
    rig.store("a", 1);
    rig.moved("a", 1, "no memory");
    CHECK(rig.news("me") == "stored 1");
    CHECK(rig.news("a") == "push 1, run 2");
  }
  SECTION("or its worker leaves with the result") {
    rig.store("a", 1);
    rig.leave("a");
    rig.add_worker("b", 2);
    CHECK(rig.news("b") == "run 1");
  }
}

TEST_CASE("inputs count by their content and each is hashed once") {
  GraphRig rig;
  rig.add_worker("a", 4);
  rig.put_large(1);
  rig.submit(2);
  rig.store("a", 2);
  rig.submit_memoized(3, 'x', {1});
  rig.submit_memoized(4, 'x', {1});
  rig.submit_memoized(5, 'x', {2});
  rig.submit_memoized(6, 'x', {2});
  CHECK(rig.storage.hashes.size() == 1);
  CHECK(rig.news("a") == "run 2, hash 2");
  rig.core.on_hashed(rig.value(1), digest_of(bytes_of("one")), rig.now);
  const auto [content, flights] =
      GENERATE(table<std::string, std::size_t>({{"one", 1}, {"two", 2}}));
  rig.send("a", wire::Hashed{rig.value(2), digest_of(bytes_of(content))});
  rig.submit_memoized(7, 'x', {1});
  CHECK(rig.storage.recalls.size() == flights);
  CHECK(rig.storage.hashes.size() == 1);
}

TEST_CASE("a description that doesn't fit its task ends the client") {
  GraphRig rig;
  const wire::Reference reference{.input = 3, .task = 1};
  const Digest description;
  CHECK_THROWS_WITH(
      rig.send("me", wire::Tasks{{}, wire::KernelRef{1}},
               wire::TaskRecord{.task = 2,
                                .references = std::as_bytes(std::span(&reference, 1)),
                                .description = std::as_bytes(std::span(&description, 1))}),
      Contains("description"));
}

TEST_CASE("a client that has stopped reading doesn't hold up another's identical task") {
  GraphRig rig;
  rig.add_worker("a");
  rig.add_client("you");
  rig.submit(1);
  rig.submit_memoized(2, 'x');
  rig.run_disk();
  rig.core.on_congestion(rig.peer("me"), true);
  rig.finish("a", 1);
  rig.client = "you";
  rig.submit_memoized(3, 'x');
  rig.wait(std::chrono::seconds(1));
  CHECK(rig.news("a") == "run 1, run 3");
  rig.finish("a", 3);
  rig.run_disk();
  CHECK(rig.news("me") == "value 1, memoized value 2");
}
