#include "scheduler/graph.hpp"

#include <algorithm>
#include <ranges>

#include "scheduler/ahead.hpp"
#include "scheduler/digests.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/placement.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Task::Stage;

Value& input_named(Client& client, TaskId id) {
  Task* maker = client.tasks.find(id);
  return maker != nullptr ? result_of(*maker) : value_named(client, id);
}

void make_ready(State& state, Task& task) {
  if (task.memo() != nullptr) return gather_digests(state, task);
  queue_task(state, task, home_of(state, task));
}

/// The queued tasks that stand between these blocked ones and their inputs, the deepest first. No
/// task is searched twice in its life.
std::vector<Task*> find_producers(std::span<Task* const> blocked) {
  std::vector<Task*> producers;
  std::vector<Task*> stack(blocked.rbegin(), blocked.rend());
  while (!stack.empty()) {
    Task& task = *stack.back();
    stack.pop_back();
    if (task.stage == Stage::queued) producers.push_back(&task);
    if (task.stage != Stage::blocked || std::exchange(task.links->urged, true)) continue;
    for (const Stage stage : {Stage::queued, Stage::blocked}) {
      for (const Input& input : task.inputs() | std::views::reverse) {
        Task* maker = input.value->maker;
        if (maker != nullptr && maker->stage == stage) stack.push_back(maker);
      }
    }
  }
  return producers;
}

/// `made` is kept for the blocked tasks, so their other inputs come next, and if possible beside
/// it.
void promote_producers(State& state, std::span<Task* const> blocked, const Value& made) {
  const std::vector<Task*> producers = find_producers(blocked);
  const bool attracts = made.bulk && !made.copies.empty() && made.dependants.size() == 1;
  for (Task* task : producers | std::views::reverse) {
    Home home = task->lane->home;
    if (attracts && home.kind == Home::Kind::anywhere) {
      home = {Home::Kind::depot, made.copies.begin()->first};
    }
    detach_task(state, *task);
    task->order = --state.last_promotion;
    queue_task(state, *task, home);
  }
}

/// A large result that is ready, and that no other task reads.
const Value* lone_result_among(std::span<const Input> inputs) {
  const auto found = std::ranges::find_if(inputs, [](const Input& input) {
    const Value& value = *input.value;
    return value.stage == Value::Stage::ready && value.bulk && !value.bulk->pinned &&
           value.dependants.size() == 1;
  });
  return found == inputs.end() ? nullptr : found->value;
}

}  // namespace

Value& result_of(Task& task) {
  if (task.result == nullptr) {
    task.result = &value_named(*task.lane->client, task.id);
    task.result->stage = Value::Stage::making;
    task.result->held = true;
    task.result->maker = &task;
  }
  return *task.result;
}

void link_task(State& state, Task& task, ByteSpan references) {
  Client& client = *task.lane->client;
  std::vector<TaskId> ids;
  for_each_reference(references, [&](wire::Reference reference) {
    const TaskId id = reference.task;
    // Any other later ID is of a put, which has no inputs and so can close no cycle.
    if (id >= task.id && client.tasks.find(id) != nullptr) {
      throw FormatError("a task names itself or a later one as an input");
    }
    ids.push_back(id);
  });
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());

  links_of(task).references = references;
  task.links->inputs.reserve(ids.size());
  for (const TaskId id : ids) {
    Value& value = input_named(client, id);
    Input& input = task.links->inputs.emplace_back();
    input.task = &task;
    input.value = &value;
    value.dependants.push_back(input);
    if (value.stage != Value::Stage::ready) ++task.links->missing;
    if (value.stage == Value::Stage::lost) touch(state, value);
  }
}

void admit_task(State& state, Task& task) {
  // An input that ended before the task came counts as if it had ended just after.
  const Value* made = lone_result_among(task.inputs());
  if (task.links->missing == 0) {
    if (made != nullptr) task.order = static_cast<std::int64_t>(made->id);
    return make_ready(state, task);
  }
  if (made != nullptr) promote_producers(state, std::array{&task}, *made);
  propose_ahead(state, task);
}

void release_dependants(State& state, Value& value) {
  const bool was_made = std::exchange(value.stage, Value::Stage::ready) == Value::Stage::making;
  value.sent_ahead = 0;
  touch(state, value);
  std::vector<Task*> ready;
  std::vector<Task*> blocked;
  for (const Input& input : value.dependants) {
    Task& task = *input.task;
    const bool is_last = --task.links->missing == 0;
    if (task.links->claimed) continue;
    if (task.stage == Stage::ahead) {
      supply(state, value, *task.worker);
      if (is_last) activate_task(state, task);
    } else {
      (is_last ? ready : blocked).push_back(&task);
    }
  }
  for (const Task* task : blocked) propose_ahead(state, *task);
  if (was_made) {
    promote_producers(state, blocked, value);
    std::ranges::reverse(ready);
  }
  for (Task* task : ready) {
    if (was_made) task->order = --state.last_promotion;
    make_ready(state, *task);
  }
}

void block_dependants(State& state, Value& value) {
  for (const Input& input : value.dependants) {
    Task& task = *input.task;
    ++task.links->missing;
    if (task.links->claimed) continue;
    withdraw_task(state, task);
    take_back_dependants(state, task);
    leave_flight(state, task);
  }
}

void requeue_task(State& state, Task& task) {
  if (task.worker != nullptr) task.worker->attempt_is_spent = true;
  if (task.is_claimed()) {
    task.links->claimed = false;
    for (const Input& input : task.inputs()) touch(state, *input.value);
  }
  detach_task(state, task);
  take_back_dependants(state, task);
  if (!task.links || task.links->missing == 0) queue_again(state, task, home_of(state, task));
}

}  // namespace kernelcast::scheduler
