#include "worker/held_tasks.hpp"

namespace kernelcast::worker {

void HeldTasks::add(Task&& task, std::span<const ValueId> missing) {
  const ValueId name = task.result();
  take(name);
  Held& held = tasks_[name] = {.task = std::move(task), .missing = missing.size()};
  held.waits.reserve(missing.size());
  for (const ValueId value : missing) {
    Waiters& waiters = waiters_[value];
    held.waits.push_back({value, waiters.insert(waiters.end(), &held.task)});
  }
}

void HeldTasks::on_arrived(ValueId value) {
  const auto waiters = waiters_.extract(value);
  if (!waiters) return;
  for (const Task* task : waiters.mapped()) {
    Held& held = tasks_.at(task->result());
    for (Wait& wait : held.waits) {
      if (wait.value == value) wait.place.reset();
    }
    if (--held.missing == 0) released_.push_back(task->result());
  }
}

const HeldTasks::Waiters* HeldTasks::waiting_for(ValueId value) const {
  const auto found = waiters_.find(value);
  return found == waiters_.end() ? nullptr : &found->second;
}

std::optional<Task> HeldTasks::take(ValueId name) {
  auto held = tasks_.extract(name);
  if (!held) return std::nullopt;
  for (const auto& [value, place] : held.mapped().waits) {
    if (!place) continue;
    const auto waiters = waiters_.find(value);
    waiters->second.erase(*place);
    if (waiters->second.empty()) waiters_.erase(waiters);
  }
  return std::move(held.mapped().task);
}

std::optional<Task> HeldTasks::take_released() {
  while (!released_.empty()) {
    const auto found = tasks_.find(released_.front());
    released_.pop_front();
    if (found != tasks_.end() && found->second.missing == 0) return take(found->first);
  }
  return std::nullopt;
}

}  // namespace kernelcast::worker
