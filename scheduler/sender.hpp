// Sends tasks to a worker, with what they need and how long they should take.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// How long such a task runs, as far as that is known.
std::optional<double> measured_ns(const Kernel& kernel, std::uint32_t rows);

/// What it counts as in a queue. A task of unknown length, or so long that a round trip is nothing
/// beside it, fills its slot's queue by itself. Any other leaves room for one behind it.
std::uint64_t expected_ns(const Kernel& kernel, std::uint32_t rows, std::uint64_t depth = 1);

/// A task with several threads, or that a lost worker had, goes only to idle slots.
inline bool may_queue(const wire::RunOptions& options) {
  return options.threads == 1 && options.losses == 0;
}

/// Whether the worker takes tasks, and has the lane's kernel ready and enough slots.
bool can_serve(const Worker& worker, const Lane& lane);

/// For one lane, and a worker that can serve it. The caller files both afterwards.
class Sender {
 public:
  Sender(State& state, const Lane& lane, Worker& worker);

  /// `task` is blocked, or is the first in its lane.
  void send(Task& task, Task::Stage stage);

 private:
  State& state_;
  Worker& worker_;
  const Holding& holding_;
  wire::Outbox& outbox_;
  wire::Tasks head_;
};

}  // namespace kernelcast::scheduler
