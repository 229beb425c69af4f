// Values moving between depots, over real sockets.
#include <csignal>

#include <catch2/catch.hpp>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "depots.hpp"
#include "store/chunk_sender.hpp"
#include "wire/limits.hpp"

using namespace kernelcast;
using namespace kernelcast::store;
using namespace kernelcast::testing;
using Catch::Contains;
using wire::mebibyte;

namespace {

ino_t inode_of(const Blob& blob) {
  struct stat facts{};
  REQUIRE(::fstat(blob.descriptor(), &facts) == 0);
  return facts.st_ino;
}

}  // namespace

TEST_CASE("A host's ID is the same each time, unless the environment gives another") {
  const std::string own = host_id();
  CHECK(own == host_id());
  CHECK_THAT(own, Contains("net:"));
  CHECK(depot_on("elsewhere", {})->location().host == "elsewhere");
}

TEST_CASE("On one host a fetch and a push share the memory, and move no bytes") {
  Hub hub;
  const auto worker = hub.worker("head");
  const auto client = hub.client("head");
  const Blob blob = patterned(*client, mebibyte, 1);

  REQUIRE(push(*client, 1, blob, hub.depot->location()).trouble().empty());
  CHECK(hub.pushed_bytes == mebibyte);
  REQUIRE(fetch(*worker, 1, mebibyte, hub.depot->location()).trouble().empty());
  CHECK(inode_of(worker->shelf().find(value_id(1))) == inode_of(blob));
  CHECK(hub.depot->counts() == wire::DepotCounts{.memory_bytes = mebibyte});
  CHECK(hub.greetings == 0);
}

TEST_CASE("Between hosts a value of any size arrives whole, and is counted exactly") {
  const std::size_t size = GENERATE(as<std::size_t>(), 0, 1, chunk_bytes, chunk_bytes + 1,
                                    window_bytes, (9 * mebibyte) + 3);
  Hub hub;
  const auto client = hub.client("a");
  const auto first = hub.worker("b");
  const auto second = hub.worker("c");
  const Blob blob = patterned(*client, size, 1);

  REQUIRE(push(*client, 1, blob, hub.depot->location()).trouble().empty());
  REQUIRE(fetch(*first, 1, size, hub.depot->location()).trouble().empty());
  REQUIRE(fetch(*second, 1, size, first->location()).trouble().empty());
  CHECK(second->shelf().find(value_id(1)).map() == blob.map());
  CHECK(hub.pushed_bytes == size);
  CHECK(client->counts() == wire::DepotCounts{0, 0, size, 0});
  CHECK(hub.depot->counts() == wire::DepotCounts{size, 0, size, size});
  CHECK(first->counts() == wire::DepotCounts{size, 0, size, size});
  CHECK(second->counts() == wire::DepotCounts{size, 0, 0, size});
}

TEST_CASE("A holder hears that its counts have changed before the peer's fetch ends") {
  const Hub hub;
  std::atomic<std::uint64_t> reported_bytes = 0;
  std::unique_ptr<Depot> worker;
  worker = depot_on("a", {.cluster = hub.cluster, .listen = loopback, .on_counts_changed = [&] {
                            reported_bytes = worker->counts().sent_bytes;
                          }});
  worker->shelf().add(value_id(1), patterned(*worker, mebibyte, 1));
  REQUIRE(fetch(*hub.client("b"), 1, mebibyte, worker->location()).trouble().empty());
  CHECK(reported_bytes == mebibyte);
}

TEST_CASE("Hundreds of transfers at once all arrive, over one connection") {
  Hub hub;
  const auto client = hub.client(GENERATE("head", "a"));
  const auto size_of = [](wire::TaskId task) {
    return task % 5 == 0 ? brief_bytes + task : 5000 + task;
  };
  std::vector<Ending> endings;
  for (wire::TaskId task = 0; task < 200; ++task) {
    Blob blob = patterned(*client, size_of(task), task);
    if (task % 2 == 0) {
      client->shelf().add(value_id(task), blob);
      endings.push_back(push(*client, task, blob, hub.depot->location()));
    } else {
      hub.depot->shelf().add(value_id(task), blob);
      endings.push_back(fetch(*client, task, size_of(task), hub.depot->location()));
    }
  }
  for (wire::TaskId task = 0; task < endings.size(); ++task) {
    REQUIRE(endings[task].trouble().empty());
    REQUIRE(holds_same(*client, *hub.depot, value_id(task)));
  }
  CHECK(hub.greetings <= 1);
}

TEST_CASE("A value is moved once, however many fetches ask for it") {
  const Hub hub;
  const auto client = hub.client("a");
  hub.depot->shelf().add(value_id(1), patterned(*hub.depot, 8 * mebibyte, 1));
  const Ending first = fetch(*client, 1, 8 * mebibyte, hub.depot->location());
  const Ending second = fetch(*client, 1, 8 * mebibyte, hub.depot->location());
  CHECK(first.trouble().empty());
  CHECK(second.trouble().empty());
  CHECK(fetch(*client, 1, 8 * mebibyte, {}).trouble().empty());
  CHECK_THAT(fetch(*client, 1, 5, hub.depot->location()).trouble(),
             Contains("8388608 bytes, not 5"));
  CHECK(hub.depot->counts().sent_bytes == 8 * mebibyte);
}

TEST_CASE("A brief transfer overtakes a long one on its connection") {
  const Hub hub;
  const auto worker = hub.worker("a");
  const auto client = hub.client("b");
  worker->shelf().add(value_id(1), patterned(*worker, 32 * mebibyte, 1));
  worker->shelf().add(value_id(2), patterned(*worker, 200'000, 2));
  std::promise<bool> long_was_first;
  const Ending slow = fetch(*client, 1, 32 * mebibyte, worker->location());
  client->fetch(value_id(2), 200'000, worker->location(),
                [&](const std::string& /*trouble*/) { long_was_first.set_value(slow.came()); });
  CHECK_FALSE(long_was_first.get_future().get());
  CHECK(slow.trouble().empty());
  CHECK(holds_same(*client, *worker, value_id(1)));
  CHECK(holds_same(*client, *worker, value_id(2)));
}

TEST_CASE("A depot fetches from more holders than it keeps connections to") {
  const Hub hub;
  const auto client = hub.client("a");
  std::vector<std::unique_ptr<Depot>> holders;
  for (wire::TaskId task = 0; task < 40; ++task) {
    holders.push_back(task % 4 == 0 ? hub.worker("b") : depot_on("a", {.serves_host = true}));
    holders.back()->shelf().add(value_id(task), patterned(*client, 1000, task));
  }
  std::vector<Ending> endings;
  for (const auto& holder : holders) {
    endings.push_back(fetch(*client, endings.size(), 1000, holder->location()));
  }
  for (wire::TaskId task = 0; task < holders.size(); ++task) {
    REQUIRE(endings[task].trouble().empty());
    REQUIRE(holds_same(*client, *holders[task], value_id(task)));
  }
}

TEST_CASE("A forked child that destroys its copy of a depot leaves the parent's working") {
  const Hub hub;
  auto worker = hub.worker("a");
  const auto client = hub.client(GENERATE("a", "b"));
  worker->shelf().add(value_id(1), patterned(*worker, 1000, 1));
  worker->shelf().add(value_id(2), patterned(*worker, 1000, 2));
  REQUIRE(fetch(*client, 1, 1000, worker->location()).trouble().empty());
  const pid_t child = ::fork();
  if (child == 0) {
    const bool refused = fetch(*worker, 3, 1000, hub.depot->location()).came();
    worker->drop(value_id(2));
    worker.reset();
    ::_exit(refused ? 0 : 1);
  }
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(fetch(*client, 2, 1000, worker->location()).trouble().empty());
}

TEST_CASE("A depot's thread takes no signals") {
  const auto depot = depot_on("a", {});
  std::promise<bool> blocked;
  depot->fetch(value_id(1), 1, {}, [&](const std::string& /*trouble*/) {
    sigset_t mask;
    ::pthread_sigmask(SIG_BLOCK, nullptr, &mask);
    blocked.set_value(::sigismember(&mask, SIGINT) == 1 && ::sigismember(&mask, SIGTERM) == 1);
  });
  CHECK(blocked.get_future().get());
}

TEST_CASE("A value over 4 GiB crosses the network", "[slow]") {
  constexpr std::size_t size = (std::size_t{4} << 30) + 1000;
  const Hub hub;
  const auto client = hub.client("a");
  Descriptor sparse = memory_file("sparse");
  REQUIRE(::pwrite(sparse.get(), "end", 3, size - 3) == 3);
  hub.depot->shelf().add(value_id(1), Blob(std::move(sparse), size));
  REQUIRE(fetch(*client, 1, size, hub.depot->location()).trouble().empty());
  CHECK(text_of(client->shelf().find(value_id(1)).map().span().last(3)) == "end");
  CHECK(client->counts().received_bytes == size);
}
