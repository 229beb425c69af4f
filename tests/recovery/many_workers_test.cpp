// A cluster of as many worker processes as a large site has hosts.
#include <set>

#include "harness/kernels.hpp"
#include "harness/waiting.hpp"
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE("a new kernel reaches 200 workers and each runs its tasks", "[slow]") {
  constexpr long workers = 200;
  constexpr std::chrono::minutes patience(10);
  // So many processes on a few cores may each wait long for a turn.
  Rig rig(Transport::tcp, {"--heartbeat-timeout", "600"});
  for (long index = 0; index < workers; ++index) rig.join("w" + std::to_string(index));

  const Pass pass = define_pass(rig.client);
  const Gate gate;
  std::vector<Future<long>> tasks;
  for (long x = 0; x < 10 * workers; ++x) tasks.push_back(rig.client.submit(pass, x, gate.path()));
  REQUIRE(eventually([&] { return gate.runs().count() == workers; }, patience));
  gate.open();
  CHECK(is_ramp(rig.client.gather(tasks), 1, 10 * workers));

  const Status status = rig.client.status();
  CHECK(status.kernels.at(0).uploads == 1);
  REQUIRE(status.workers.size() == workers);
  for (const Status::Worker& worker : status.workers) {
    CAPTURE(worker.name);
    CHECK(worker.definitions_received == 1);
    CHECK(worker.tasks_done > 0);
  }
}
