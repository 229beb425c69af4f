// Runs the first few hundred seeds of the simulator. `simulate --trace SEED` replays one.
#include <catch2/catch.hpp>

#include "harness/programs.hpp"
#include "simulator/simulation.hpp"

namespace kernelcast::simulator {
namespace {

TEST_CASE("a simulated cluster keeps its promises through every kind of fault") {
  Tally tally;
  for (std::uint64_t seed = 0; seed < 800; ++seed) {
    const Report report = simulate({seed});
    if (report.broken) {
      FAIL_CHECK("seed " << seed << ": " << name_of(report.broken->promise) << ": "
                         << report.broken->how);
    }
    for (const auto& [what, times] : report.tally) tally[what] += times;
  }

  std::vector<std::string_view> expected = fault_names();
  expected.insert(expected.end(),
                  {// What faults lead to.
                   "envelope lost", "late envelope refused", "late hello refused",
                   "peer found silent", "scheduler found silent", "transfer failed",
                   "worker killed by a task", "client gave up", "worker gave up",
                   // Ways of recovering.
                   "Hold", "Resumed", "WantValue", "Redo", "Lost", "Claim", "Drain", "Retire",
                   "Push", "Returned", "stored remnant", "running remnant", "suspect",
                   // Kinds of work, and their ends.
                   "memoized", "Hash", "Forget", "Publish", "kernel unsuited", "window full",
                   "inherited", "unwanted", "ended with a result", "ended with KernelError",
                   "ended with KernelCrashed", "ended with TaskTimeout", "ended with Cancelled",
                   "ended with CompileError", "ended with ClusterError"});
  for (const std::string_view what : expected) {
    CAPTURE(what);
    CHECK(tally.contains(what));
  }
}

TEST_CASE("a seed replays exactly, whatever ran before it") {
  constexpr std::uint64_t seeds = 500;
  std::vector<std::uint64_t> digests;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) digests.push_back(simulate({seed}).digest);
  for (std::uint64_t seed = seeds; seed-- > 0;) {
    CAPTURE(seed);
    CHECK(simulate({seed}).digest == digests[seed]);
  }
  CHECK(digests[0] != digests[1]);
}

TEST_CASE("two processes give the same trace of the same seeds") {
  const Command command{KERNELCAST_SIMULATE, {"--trace", "0", "20"}};
  const testing::Finished first = testing::run(command);
  CHECK_THAT(first.out.substr(0, 100), Catch::Contains("scheduler1 starts"));
  CHECK(first.out.ends_with("0 of 20 seeds broke a promise\n"));
  // Not for Catch to print.
  const bool same = testing::run(command).out == first.out;
  CHECK(same);
}

}  // namespace
}  // namespace kernelcast::simulator
