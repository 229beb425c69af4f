#include "scheduler/recovery.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

std::string doom_of(Value& value, const wire::ResultRecord& result) {
  std::string cause = "an input of its task is beyond recovery";
  if (result.outcome == wire::Outcome::failure) {
    cause = failure_in(result).message;
  } else {
    // The first failure speaks for a whole chain, however long.
    const Value* input = find_value(*value.client, ByteReader(result.payload).get<TaskId>());
    if (input->bulk && !input->bulk->doom.empty()) return input->bulk->doom;
  }
  const std::string& loss = bulk_of(value).loss;
  return fmt::format("a result was lost{}{}, and can't be made again: {}",
                     loss.empty() ? "" : " when ", loss, cause);
}

}  // namespace

void on_hold(State& state, Client& client, ByteSpan records) {
  for (ByteReader reader(records); !reader.done();) {
    const auto id = reader.get<TaskId>();
    if (client.tasks.find(id) != nullptr) throw FormatError("a client used one ID for two values");
    Value& value = value_named(client, id);
    value.held = true;
    if (!state.remnants.empty()) touch(state, value);
  }
}

void lose_value(State& state, Value& value) {
  value.stage = Value::Stage::lost;
  block_dependants(state, value);
  drop_worker_copies(state, value);
  // The next run may give other bytes.
  value.digest.reset();
  value.bulk->hasher.reset();
  value.bulk->wants_digest = false;
}

bool is_needed(const Value& value) {
  if (value.bulk && value.bulk->delivery && value.bulk->delivery->stage == Copy::Stage::wanted) {
    return true;
  }
  return std::ranges::any_of(value.dependants,
                             [](const Input& input) { return !input.task->is_claimed(); });
}

void recover_value(State& state, Value& value) {
  if (value.asked || !is_needed(value)) return;
  value.asked = true;
  value.client->stray_pushes.erase(value.id);
  state.mail[value.client->peer].add(wire::WantValue{value.id, value.bulk ? value.bulk->loss : ""});
}

Value* accept_redo(State& state, Client& client, TaskId id) {
  Value* value = find_value(client, id);
  if (value == nullptr || !std::exchange(value->asked, false)) return nullptr;
  touch(state, *value);
  drop_early_push(state, *value);
  if (value->stage != Value::Stage::lost) return nullptr;
  if (std::ranges::any_of(value->dependants,
                          [&](const Input& input) { return input.task->id < id; })) {
    throw FormatError("a task names itself or a later one as an input");
  }
  return value;
}

void report_failed_redo(State& state, Value& value, const wire::ResultRecord& result) {
  if (result.outcome == wire::Outcome::unwanted) return;
  const Failure failure{FailureKind::cluster, doom_of(value, result)};
  bulk_of(value).doom = failure.message;
  fail_delivery(state, value, failure);
}

}  // namespace kernelcast::scheduler
