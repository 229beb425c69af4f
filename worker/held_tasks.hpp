// Tasks that wait, without a slot, for values that the worker doesn't have yet.
#pragma once

#include <deque>
#include <list>
#include <optional>
#include <unordered_map>

#include "worker/batch.hpp"

namespace kernelcast::worker {

/// No call takes longer for there being more tasks, beyond those that it releases.
class HeldTasks {
 public:
  /// In the order of their coming. A task is there once for each reference.
  using Waiters = std::list<const Task*>;

  [[nodiscard]] bool empty() const { return tasks_.empty(); }

  /// `missing` isn't empty. It replaces any held task of the same name.
  void add(Task&& task, std::span<const ValueId> missing);
  void on_arrived(ValueId value);
  /// Null if no task waits for it.
  [[nodiscard]] const Waiters* waiting_for(ValueId value) const;

  /// By the name of its result. Empty if it isn't here.
  std::optional<Task> take(ValueId name);
  /// The first whose values have all come.
  std::optional<Task> take_released();

 private:
  struct Wait {
    ValueId value;
    std::optional<Waiters::iterator> place;  ///< Empty once the value has come.
  };

  struct Held {
    Task task;
    std::vector<Wait> waits;
    std::size_t missing = 0;
  };

  std::unordered_map<ValueId, Held, ValueIdHash> tasks_;
  std::unordered_map<ValueId, Waiters, ValueIdHash> waiters_;
  std::deque<ValueId> released_;  ///< Some may have been taken since.
};

}  // namespace kernelcast::worker
