// The tasks of a worker that wait for nothing but a slot, and how long they should take.
#pragma once

#include <deque>
#include <utility>

#include "worker/batch.hpp"

namespace kernelcast::worker {

class TaskQueue {
 public:
  explicit TaskQueue(std::size_t slots) : slots_(slots) {}

  [[nodiscard]] bool empty() const { return tasks_.empty(); }
  [[nodiscard]] std::size_t size() const { return tasks_.size(); }
  [[nodiscard]] std::uint64_t cost_ns() const { return cost_ns_; }
  [[nodiscard]] const Task& front() const { return tasks_.front(); }
  /// A task of the same client that is no less urgent. It looks only at the ends, so it may say no
  /// wrongly.
  [[nodiscard]] bool surely_has_like(const Task& task) const {
    const auto is_like = [&](const Task& other) {
      return other.client == task.client && other.priority >= task.priority;
    };
    return !empty() && (is_like(tasks_.front()) || is_like(tasks_.back()));
  }

  /// Sets when it is due.
  void push_back(Task&& task, Time now) {
    task.due = now + std::chrono::nanoseconds(cost_ns_ / slots_);
    cost_ns_ += task.cost_ns;
    tasks_.push_back(std::move(task));
  }
  void push_front(Task&& task) {
    cost_ns_ += task.cost_ns;
    tasks_.push_front(std::move(task));
  }
  Task take_front() {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    cost_ns_ -= task.cost_ns;
    return task;
  }
  std::deque<Task> take_all() {
    cost_ns_ = 0;
    return std::exchange(tasks_, {});
  }

  /// `ids` is sorted.
  void erase(wire::ClientId client, std::span<const wire::TaskId> ids);
  /// Puts the tasks after the `older` ones first, if they are brief and all that the client has.
  void let_overtake(wire::ClientId client, std::size_t older);

 private:
  std::size_t slots_;
  std::deque<Task> tasks_;
  std::uint64_t cost_ns_ = 0;
};

}  // namespace kernelcast::worker
