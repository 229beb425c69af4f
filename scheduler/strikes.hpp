// Finds the task that takes workers down, without convicting those that were merely beside it.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// One more loss would end such a task, so it runs alone, on a worker that is known to be alive.
inline bool is_suspect(const wire::RunOptions& options) {
  return options.losses + 1 >= wire::max_worker_losses;
}

/// What to hold against whom, once a lost worker's tasks have been taken back.
struct Charges {
  Casualty casualty;
  std::vector<Task*> tasks;  ///< All that it may have started, the oldest first.
  bool was_trial = false;
};

Charges charges_for(Worker& worker);
/// Gives each task a loss, which may end it.
void strike(State& state, const Charges& charges);

/// The worker is back, and still runs the task, which is in no list. So that loss doesn't count.
void pardon(State& state, Task& task, const Worker& worker);

}  // namespace kernelcast::scheduler
