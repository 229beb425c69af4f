// A kernel in a runner. Its first task loads it, so that a static constructor's crash has a task
// to blame.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "kernel_registry/loader.hpp"
#include "worker/kernel_habits.hpp"
#include "worker/runner_inputs.hpp"

namespace kernelcast::worker {

/// Comes before any kernel is loaded. `place` is as the board's `assertion`.
void note_assertions_in(std::atomic<std::uint32_t>& place);

class LazyKernel {
 public:
  explicit LazyKernel(Descriptor code) : code_(std::move(code)), habits_(habits_of(code_)) {}

  [[nodiscard]] const Habits& habits() const { return habits_; }

  /// Static constructors count towards a timeout, and the setup function doesn't.
  CallOutcome run(const mailbox::Order& order, const Call& call, ByteSink& results,
                  std::atomic<Time>& running_since);

 private:
  /// A failure isn't kept: a library that was missing may be back for the next task.
  std::optional<Failure> load();

  Descriptor code_;
  Habits habits_;
  std::optional<LoadedKernel> kernel_;
  std::optional<Caller> caller_;
  std::vector<Port> inputs_;
};

}  // namespace kernelcast::worker
