#include "scheduler/endings.hpp"

#include "scheduler/graph.hpp"
#include "scheduler/history.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

/// A result of up to this size goes even to a client that has freed it, which then needn't keep the
/// task in order to make it again.
constexpr std::size_t trifle_bytes = 256;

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
    task.worker->attempt_is_spent = true;
  }
  detach_task(state, task);
}

void end_with_value(State& state, Task& task, const wire::Results& head,
                    wire::ResultRecord result) {
  const bool is_large = result.outcome == wire::Outcome::stored;
  Value& value = result_of(task);
  value.size_bytes = size_of(result);
  if (is_large) {
    bulk_of(value);
  } else {
    if (!value.dependants.empty() || task.is_redo()) value.content = Bytes::copy_of(result.payload);
    if (value.bulk && value.bulk->delivery) deliver_small(state, value);
    value.bulk.reset();
  }
  if (!task.is_redo()) {
    if (!value.held && (is_large || value.size_bytes > trifle_bytes)) {
      result.outcome = wire::Outcome::unwanted;
      result.payload = {};
    }
    result.kept = false;
    state.mail[value.client->peer].add(head, result);
    value.held = value.held && is_large;
  }
  erase_task(state, task);
  release_dependants(state, value);
}

void end_without_value(State& state, Task& task, const wire::Results& head,
                       const wire::ResultRecord& result) {
  if (task.is_redo()) {
    report_failed_redo(state, *task.result, result);
  } else {
    state.mail[task.lane->client->peer].add(head, result);
    if (result.outcome == wire::Outcome::failure || result.outcome == wire::Outcome::inherited) {
      ++state.tasks_failed;
      ++task.lane->kernel->record->counts.failed;
    }
  }
  cancel_task(state, task);
}

Failure failure_in(const wire::ResultRecord& result) {
  try {
    return wire::decode_failure(result.payload);
  } catch (const FormatError& error) {
    return {FailureKind::cluster, error.what()};
  }
}

void fail_task(State& state, Task& task, const Failure& failure) {
  record_failure(state, cause_of(failure.kind), task.lane->kernel, nullptr, failure.message);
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

void hand_back_piece(State& state, Task& task) {
  end_here(state, task, wire::Outcome::suspect, {});
}

void cancel_task(State& state, Task& task) {
  withdraw_task(state, task);
  if (Value* value = task.result) {
    value->stage = Value::Stage::failed;
    touch(state, *value);
  }
  erase_task(state, task);
}

}  // namespace kernelcast::scheduler
