// Tasks and a graph on a cluster to which a fault is done in every round. `--rng-seed N` chooses
// other faults and moments.
#include <algorithm>

#include <catch2/catch.hpp>

#include "faults.hpp"
#include "harness/own_network.hpp"
#include "workload.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

struct Scale {
  long tasks = 0;
  long passes = 1;  ///< Each has every fault once.
};

void endure(Victims& victims, std::vector<Fault> faults, Scale scale, std::mt19937& random) {
  const long rounds = scale.passes * std::ssize(faults);
  const long tasks_a_round = (scale.tasks + rounds - 1) / rounds;
  Workload workload(victims.client(), tasks_a_round);
  std::string story = "seed " + std::to_string(Catch::rngSeed());
  long tasks_struck = 0;
  for (long pass = 0; pass < scale.passes; ++pass) {
    std::ranges::shuffle(faults, random);
    for (const Fault& fault : faults) {
      story += "; " + fault.name;
      INFO(story);
      workload.start_round(static_cast<long>(random() % 100));
      tasks_struck += workload.unfinished_tasks();
      REQUIRE(workload.is_under_way());
      fault.strike();
      workload.release();
      victims.await_workers();
      // No task meets more than two faults, so none may be taken for their cause.
      workload.check_rounds(1);
    }
  }
  INFO(story);
  workload.finish();
  CHECK(workload.checked_tasks() >= scale.tasks);
  CHECK(tasks_struck > 0);
}

void endure_on_loopback(Transport transport, Scale scale) {
  std::mt19937 random(Catch::rngSeed());
  Victims victims(transport, nullptr, random);
  endure(victims, victims.process_faults(), scale, random);
}

void endure_partitions(Scale scale, bool with_process_faults) {
  if (delegated_to_own_network()) return;
  std::mt19937 random(Catch::rngSeed());
  Switch network;
  Victims victims(Transport::tcp, &network, random);
  std::vector<Fault> faults = victims.partitions();
  if (with_process_faults) std::ranges::move(victims.process_faults(), std::back_inserter(faults));
  endure(victims, std::move(faults), scale, random);
}

}  // namespace

TEST_CASE("every result is right while processes are killed and suspended") {
  endure_on_loopback(Transport::tcp, {.tasks = 100'000});
}

TEST_CASE("every result is right while the network is partitioned") {
  endure_partitions({.tasks = 40'000}, false);
}

TEST_CASE("a million results are right while processes are killed and suspended", "[slow]") {
  endure_on_loopback(GENERATE(Transport::ipc, Transport::tcp), {.tasks = 1'000'000, .passes = 4});
}

TEST_CASE("a million results are right among partitions and killed processes", "[slow]") {
  endure_partitions({.tasks = 1'000'000, .passes = 3}, true);
}
