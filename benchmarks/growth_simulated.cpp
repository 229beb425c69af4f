// What each task costs the scheduler's state machine, from 10 to 10,000 simulated workers.
#include <array>

#include <fmt/core.h>

#include "comparison.hpp"
#include "growth.hpp"
#include "growth_recording.hpp"

namespace kernelcast::bench {
namespace {

void compare_counts(const std::string& title, const SimulatedLoad& load) {
  constexpr int rounds = 5;
  constexpr std::array<std::size_t, 4> counts{10, 100, 1000, 10'000};
  std::vector<Recording> recordings;
  recordings.reserve(counts.size());
  for (const std::size_t workers : counts) recordings.emplace_back(workers, load);
  std::array<std::vector<double>, counts.size()> samples;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < counts.size(); ++index) {
      samples.at(index).push_back(recordings[index].seconds_per_task());
    }
  }
  begin_table("The state machine's CPU time for each task: " + title,
              fmt::format("10 workers, {:.1f} a message", recordings[0].tasks_per_envelope()));
  for (std::size_t index = 1; index < counts.size(); ++index) {
    print_row(fmt::format("{} workers, {:.1f} a message", counts.at(index),
                          recordings[index].tasks_per_envelope()),
              {"ns", 1e9}, at_most(2), samples.at(index), samples[0]);
  }
}

}  // namespace

void simulated_workers() {
  compare_counts("100 us long, all slots busy", {.task_s = 100e-6,
                                                 .tasks_per_slot = 50,
                                                 .tasks_per_submission = 256,
                                                 .timed_tasks = 1'000'000});
  compare_counts(
      "10 ms long, all slots busy",
      {.task_s = 10e-3, .tasks_per_slot = 2, .tasks_per_submission = 256, .timed_tasks = 150'000});
  compare_counts(
      "10 ms long, submitted singly, half of the slots idle",
      {.task_s = 10e-3, .tasks_per_slot = 0.5, .tasks_per_submission = 1, .timed_tasks = 100'000});
}

}  // namespace kernelcast::bench
