// Which client goes next, so that those with waiting tasks get equal shares of the slots' time.
#pragma once

#include <algorithm>

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// The time that some of one client's tasks took.
struct Usage {
  double all_s = 0;
  double longest_s = 0;

  void add(const Task& task, float run_s) {
    const double slot_s = static_cast<double>(run_s) * task.lane->options.threads;
    // Even the shortest task takes time to pass along, and so repays something.
    all_s += std::max(slot_s, 1e-6);
    longest_s = std::max(longest_s, slot_s);
  }
};

/// Work under way decides. That would favour long tasks where slots can't be divided evenly, so a
/// client in debt counts as having almost one slot more.
bool goes_before(const Client& one, const Client& other);

/// Repays other clients' debts, and puts this one in debt if a long task kept them waiting.
void charge(State& state, Client& client, const Usage& usage);

}  // namespace kernelcast::scheduler
