// Carrying on after the scheduler was killed and started again, or was frozen.
#include <ranges>

#include "harness/surroundings.hpp"
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using namespace std::chrono_literals;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

long files_in(const fs::path& folder) {
  if (!fs::exists(folder)) return 0;
  return std::ranges::count_if(fs::recursive_directory_iterator(folder),
                               [](const auto& entry) { return entry.is_regular_file(); });
}

}  // namespace

TEST_CASE("a graph and its puts carry on after a restart") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  rig.join("a");
  rig.join("b");
  Client& client = rig.client;
  const Step step = define_step(client);
  const auto sum = define_sum(client);
  const auto add = define_add(client);
  const Gate opened;
  const Gate closed;
  opened.open();
  const auto small_put = client.put(5L);
  const auto large_put = client.put(ramp(0, large));
  const auto small_result = client.submit(add, small_put, 1);
  const auto large_result = client.submit(step, large_put, opened.path());
  REQUIRE((small_result.wait_for(60s) && large_result.wait_for(60s)));
  const auto running = client.submit(step, large_result, closed.path());
  const auto waiting = client.submit(add, client.submit(sum, running), small_result);
  REQUIRE(closed.runs().reaches(1));

  rig.kill_scheduler();
  const auto meanwhile = client.submit(sum, client.put(ramp(7, large)));
  rig.cluster.restart_scheduler();
  CHECK(result_of(meanwhile) == ramp_sum(7, large));
  closed.open();
  CHECK(result_of(waiting) == ramp_sum(2, large) + 6);
  CHECK(result_of(client.submit(sum, large_put)) == ramp_sum(0, large));
  CHECK(result_of(client.submit(add, small_put, small_result)) == 11);
  CHECK(is_ramp(large_result.view(), 1, large));
}

TEST_CASE("a restart repeats neither a running task nor a finished one") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  rig.join("a");
  const Tally makings;
  const Gate gate;
  const auto made = rig.client.submit(define_make(rig.client), 0, large, makings.path());
  const auto running = rig.client.submit(define_step(rig.client), made, gate.path());
  REQUIRE(gate.runs().reaches(1));

  for (int restart = 0; restart < 2; ++restart) {
    rig.cluster.restart_scheduler();
    rig.await_worker("a");
  }
  const bool ends_meanwhile = GENERATE(false, true);
  if (ends_meanwhile) rig.kill_scheduler();
  gate.open();
  if (ends_meanwhile) rig.cluster.restart_scheduler();
  CHECK(is_ramp(result_of(running), 1, large));
  CHECK(is_ramp(made.view(), 0, large));
  CHECK(gate.runs().count() == 1);
  CHECK(makings.count() == 1);
}

TEST_CASE("values are made again when the workers went with the scheduler") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  Process& worker = rig.join("old");
  const auto next = define_next(rig.client);
  const auto value =
      rig.client.submit(next, rig.client.submit(next, rig.client.put(ramp(0, large))));
  REQUIRE(value.wait_for(60s));

  rig.kill_scheduler();
  worker.signal(SIGKILL);
  rig.cluster.restart_scheduler();
  rig.join("new");
  CHECK(is_ramp(value.view(), 2, large));
}

TEST_CASE("maps and streams carry on after a restart") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  rig.join("a", 2);
  const Gate gate;
  const auto rows = rig.client.map(define_pass(rig.client), ramp(0, 500), gate.path());
  const auto arrays = rig.client.map(define_ramp(rig.client), ramp(0, 20), large);
  REQUIRE(gate.runs().reaches(1));
  rig.cluster.restart_scheduler();
  gate.open();
  CHECK(is_ramp(result_of(rows), 1, 500));
  for (long first = 0; const Numbers& row : result_of(arrays)) CHECK(is_ramp(row, first++, large));

  constexpr long count = 200'000;
  const Numbers inputs = ramp(0, count);
  Numbers outputs;
  for (const long output : rig.client.imap(define_add(rig.client), inputs, 1)) {
    outputs.push_back(output);
    if (output == 10 || output == count / 2) rig.cluster.restart_scheduler();
  }
  CHECK(is_ramp(outputs, 1, count));
}

TEST_CASE("memoized tasks carry on after a restart") {
  Rig rig;
  rig.join("a");
  const Pass pass = define_pass(rig.client).options({.memoize = true});
  const Gate opened;
  const Gate closed;
  opened.open();
  CHECK(result_of(rig.client.submit(pass, 1, opened.path())) == 2);
  const auto first = rig.client.submit(pass, 5, closed.path());
  const auto twin = rig.client.submit(pass, 5, closed.path());
  REQUIRE(closed.runs().reaches(1));

  rig.cluster.restart_scheduler();
  rig.await_worker("a");
  closed.open();
  CHECK(result_of(first) == 6);
  CHECK(result_of(twin) == 6);
  const auto again = rig.client.submit(pass, 1, opened.path());
  CHECK(result_of(again) == 2);
  CHECK(again.timing().memoized);
  CHECK(opened.runs().count() == 1);
}

TEST_CASE("a restart compiles nothing again even if the cache has gone") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp));
  rig.join("a");
  const auto sum = define_sum(rig.client);
  {
    // Its going makes the next scheduler number the kernels differently.
    const auto next = define_next(rig.client);
    CHECK(result_of(rig.client.submit(sum, rig.client.submit(next, ramp(0, 3)))) == 6);
  }
  const auto add = define_add(rig.client);
  CHECK(result_of(rig.client.submit(add, 1, 2)) == 3);
  // Any compilation leaves a file there.
  const fs::path cache = rig.cluster.folder() / "cache/a";
  fs::remove_all(cache);

  rig.cluster.restart_scheduler();
  CHECK(result_of(rig.client.submit(add, 3, 4)) == 7);
  CHECK(result_of(rig.client.submit(sum, ramp(0, 4))) == 6);
  CHECK(files_in(cache) == 0);
  CHECK(result_of(rig.client.submit(define_ramp(rig.client), 0, 2)) == ramp(0, 2));
  CHECK(files_in(cache) > 0);
}

TEST_CASE("a task that was cancelled while the scheduler was away gives up its slot") {
  Rig rig;
  rig.join("a");
  const auto add = define_add(rig.client);
  const Gate gate;
  const auto running = rig.client.submit(define_pass(rig.client), 1, gate.path());
  REQUIRE(gate.runs().reaches(1));

  rig.kill_scheduler();
  CHECK(running.cancel());
  rig.cluster.restart_scheduler();
  CHECK(result_of(rig.client.submit(add, 1, 2)) == 3);
  CHECK_THROWS_AS(running.get(), Cancelled);
}

TEST_CASE("peers come back to a scheduler that was frozen for a while") {
  const Warnings warnings;
  Rig rig(GENERATE(Transport::ipc, Transport::tcp), short_heartbeats());
  rig.join("a");
  const Gate gate;
  const auto running = rig.client.submit(define_step(rig.client), ramp(0, large), gate.path());
  REQUIRE(gate.runs().reaches(1));

  freeze(rig.cluster.scheduler());
  REQUIRE(eventually([&] {
    const std::string log = warnings.text();
    return log.find("waiting up to 60 s") != log.rfind("waiting up to 60 s");
  }));
  rig.cluster.scheduler().signal(SIGCONT);
  gate.open();
  CHECK(is_ramp(result_of(running), 1, large));
  CHECK_THAT(warnings.text(), Contains("reconnected to the scheduler after"));
}
