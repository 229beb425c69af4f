#include "scheduler/endings.hpp"

#include "scheduler/graph.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/recovery.hpp"

namespace kernelcast::scheduler {
namespace {

void end_here(State& state, Task& task, wire::Outcome outcome, ByteSpan payload) {
  end_without_value(state, task, {task.lane->client->id},
                    {.task = task.id, .outcome = outcome, .payload = payload});
}

}  // namespace

std::uint64_t size_of(const wire::ResultRecord& result) {
  if (result.outcome != wire::Outcome::stored) return result.payload.size();
  return ByteReader(result.payload).get<std::uint64_t>();
}

void withdraw_task(State& state, Task& task) {
  if (task.worker != nullptr) {
    state.mail[task.worker->peer].add(wire::Cancel{task.lane->client->id}, task.id);
  }
  detach_task(state, task);
}

void end_with_value(State& state, Task& task, const wire::Results& head,
                    wire::ResultRecord result) {
  const bool is_large = result.outcome == wire::Outcome::stored;
  // The client was told that it is large, and has no way to take a small one.
  if (task.is_rerun() && !is_large) return cancel_task(state, task);

  Value& value = result_of(task);
  value.size_bytes = size_of(result);
  if (is_large) {
    if (!value.bulk) value.bulk = std::make_unique<Bulk>();
    if (!value.bulk->pinned && !value.bulk->recipe) keep_recipe(state, task, value);
  } else {
    value.bulk.reset();
    if (!value.dependants.empty()) value.content = Bytes::copy_of(result.payload);
  }
  if (!value.held) {
    result.outcome = wire::Outcome::unwanted;
    result.payload = {};
  }
  result.kept = false;
  if (!task.is_rerun()) state.mail[value.client->peer].add(head, result);
  value.held = value.held && is_large;
  erase_task(state, task);
  release_dependants(state, value);
}

void end_without_value(State& state, Task& task, const wire::Results& head,
                       const wire::ResultRecord& result) {
  if (!task.is_rerun()) {
    state.mail[task.lane->client->peer].add(head, result);
    if (result.outcome != wire::Outcome::unwanted) ++state.tasks_failed;
  }
  cancel_task(state, task);
}

void fail_task(State& state, Task& task, const Failure& failure) {
  Buffer payload;
  wire::encode_failure(payload, failure);
  end_here(state, task, wire::Outcome::failure, payload.span());
}

void disinherit_dependants(State& state, Value& value) {
  while (!value.dependants.empty()) {
    end_here(state, *value.dependants.front().task, wire::Outcome::inherited,
             std::as_bytes(std::span(&value.id, 1)));
  }
}

void abandon_task(State& state, Task& task) { end_here(state, task, wire::Outcome::unwanted, {}); }

void cancel_task(State& state, Task& task) {
  withdraw_task(state, task);
  if (Value* value = task.result) {
    value->stage = task.is_rerun() ? Value::Stage::lost : Value::Stage::failed;
    if (task.is_rerun()) drop_recipe(state, *value);
    touch(state, *value);
  }
  erase_task(state, task);
}

}  // namespace kernelcast::scheduler
