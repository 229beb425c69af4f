// Fills one batch, as far as its limits allow, and lists the values that its tasks name.
#pragma once

#include <unordered_map>
#include <vector>

#include "worker/values.hpp"

namespace kernelcast::worker {

class BatchBuilder {
 public:
  /// `batch` is empty.
  BatchBuilder(Batch& batch, Values& values) : batch_(batch), values_(values) {}

  /// `budget_ns` is for the whole batch. The first task fits whenever its values are here.
  [[nodiscard]] bool fits(const Task& task, std::uint64_t budget_ns) const;
  void add(Task&& task);

  /// Adds held tasks that lack only results of this batch, so that a chain runs without waking the
  /// worker at each link. A task gets one follower at most: its other dependants may as well run
  /// on other slots.
  void add_followers(std::uint64_t budget_ns, Time now);

  [[nodiscard]] std::uint64_t cost_ns() const { return cost_ns_; }

 private:
  [[nodiscard]] const Task* first_that_fits(const HeldTasks::Waiters& waiters,
                                            std::uint64_t budget_ns) const;
  /// Its place among the batch's inputs, where it is added if need be.
  std::uint32_t input_for(ValueId name);

  Batch& batch_;
  Values& values_;
  std::uint64_t cost_ns_ = 0;
  std::size_t blobs_ = 0;
  std::vector<KernelRef> kernels_;
  std::unordered_map<ValueId, std::uint32_t, ValueIdHash> places_;  ///< Among the batch's inputs.
};

}  // namespace kernelcast::worker
