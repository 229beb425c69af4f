// Gathers what the slots and the compiler have done since the scheduler was last told.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "wire/spans.hpp"
#include "worker/host.hpp"

namespace kernelcast::worker {

/// Kernels go by the worker's own numbers until `take`.
class SpanLog {
 public:
  /// A task that runs longer is told of before it ends.
  static constexpr std::chrono::milliseconds long_task{100};

  using Kind = wire::SpanRecord::Kind;
  using RefOf = std::function<std::optional<KernelRef>(KernelRef number)>;

  explicit SpanLog(SlotIndex slots) : told_(slots) {}

  /// It began `offset_s` after its batch did.
  void on_ended(SlotIndex slot, const Task& task, Time batch_began, float offset_s, float run_s,
                bool failed);
  /// `task` is null for a slot that has none. Returns when to call this again for the same task.
  std::optional<Time> on_running(SlotIndex slot, const Task* task, Time batch_began, float offset_s,
                                 Time now);

  // These take the time of the next `take`, which follows every event unless the Pacer holds the
  // outbox back.

  void on_build_began(KernelRef number) { builds_[number].reset(); }
  /// `ref` is empty if the scheduler hasn't named the kernel.
  void on_prepared(KernelRef number, std::optional<KernelRef> ref, Kind kind, bool failed);

  /// Leaves the log empty.
  wire::SpanList take(Time now, const RefOf& ref_of);
  /// The next scheduler is to be told anew what runs.
  void start_over();

 private:
  struct Entry {
    std::optional<Time> start;
    wire::SpanRecord record;
  };

  void add(Kind kind, SlotIndex slot, const Task& task, Time start);

  std::vector<Entry> entries_;
  /// Of the last entry's batch, while brief tasks may join that entry.
  std::optional<Time> joinable_;
  std::vector<std::optional<Time>> told_;  ///< For each slot, the start of what it is said to run.
  std::map<KernelRef, std::optional<Time>> builds_;  ///< Since when each has been under way.
};

}  // namespace kernelcast::worker
