#include "worker/task_queue.hpp"

#include <algorithm>

#include "wire/limits.hpp"

namespace kernelcast::worker {
void TaskQueue::erase(wire::ClientId client, std::span<const wire::TaskId> ids) {
  std::erase_if(tasks_, [&](const Task& task) {
    if (task.client != client || !std::ranges::binary_search(ids, task.id)) return false;
    cost_ns_ -= task.cost_ns;
    return true;
  });
}

void TaskQueue::let_overtake(wire::ClientId client, std::size_t older) {
  if (older == 0 || older == tasks_.size()) return;
  const auto first_new = tasks_.begin() + static_cast<std::ptrdiff_t>(older);
  std::uint64_t new_cost_ns = 0;
  for (const Task& task : std::ranges::subrange(first_new, tasks_.end())) {
    new_cost_ns += task.cost_ns;
    if (new_cost_ns > wire::most_overtaking_ns) return;
  }
  if (std::ranges::find(tasks_.begin(), first_new, client, &Task::client) != first_new) return;
  // The queue's patience runs from its first task, and must not start again.
  const Time due = tasks_.front().due;
  for (std::size_t left = tasks_.size() - older; left > 0; --left) {
    tasks_.emplace_front(std::move(tasks_.back())).due = due;
    tasks_.pop_back();
  }
}

}  // namespace kernelcast::worker
