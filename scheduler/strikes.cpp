#include "scheduler/strikes.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/queues.hpp"

namespace kernelcast::scheduler {
namespace {

/// A worker starts a task that it holds without a word, so only one that lacks an input for certain
/// is above suspicion. `unstarted` are those found so far.
bool lacks_an_input(const Worker& worker, const Task& task,
                    const std::set<const Task*>& unstarted) {
  return !task.is_claimed() && std::ranges::any_of(task.inputs(), [&](const Input& input) {
    const Value& value = *input.value;
    if (value.maker != nullptr) return unstarted.contains(value.maker);
    const auto copy = value.copies.find(worker.peer);
    return copy != value.copies.end() && copy->second.stage == Copy::Stage::wanted &&
           !copy->second.ordered;
  });
}

Failure verdict_on(const Task& task) {
  const std::vector<Casualty>& casualties = task.links->casualties;
  std::string names;
  for (const Casualty& casualty : casualties) names += (names.empty() ? "" : ", ") + casualty.name;
  return {FailureKind::crashed,
          fmt::format(
              "the task was stopped after taking down {} workers{} {}. It ran alone on the last",
              wire::max_worker_losses,
              casualties.size() < wire::max_worker_losses ? ", among them" : ":", names)};
}

bool can_be_split(const Task& task) {
  return task.rows > 1 && task.rows != wire::broadcast_rows && !task.is_redo();
}

void strike_task(State& state, Task& task, const Charges& charges) {
  const wire::RunOptions options = task.lane->options;
  // A suspect that was claimed had company.
  if (is_suspect(options) && !charges.was_trial) return;
  links_of(task).casualties.push_back(charges.casualty);
  if (is_suspect(options)) return fail_task(state, task, verdict_on(task));
  detach_task(state, task);
  set_losses(state, task, static_cast<std::uint8_t>(options.losses + 1));
  if (can_be_split(task)) return hand_back_piece(state, task);
  requeue_task(state, task);
}

}  // namespace

Charges charges_for(Worker& worker) {
  Charges charges{{worker.hello.name, worker.hello.instance}, {}, worker.trial != nullptr};
  std::set<const Task*> unstarted;
  // In this order, each task comes after the makers of its inputs.
  for (List<Task>* tasks : {&worker.tasks, &worker.fetching, &worker.ahead}) {
    for (Task& task : *tasks) {
      if (lacks_an_input(worker, task, unstarted)) {
        unstarted.insert(&task);
      } else {
        charges.tasks.push_back(&task);
      }
    }
  }
  return charges;
}

void strike(State& state, const Charges& charges) {
  // Each goes first in its lane.
  for (Task* task : charges.tasks | std::views::reverse) strike_task(state, *task, charges);
}

void pardon(State& state, Task& task, const Worker& worker) {
  if (!task.links || worker.hello.instance == 0) return;
  auto& casualties = task.links->casualties;
  const auto found = std::ranges::find(casualties, worker.hello.instance, &Casualty::instance);
  if (found == casualties.end()) return;
  casualties.erase(found);
  set_losses(state, task, static_cast<std::uint8_t>(task.lane->options.losses - 1));
}

}  // namespace kernelcast::scheduler
