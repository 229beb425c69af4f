#include "scheduler/remnants.hpp"

#include <algorithm>

#include "scheduler/ahead.hpp"
#include "scheduler/broadcast.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/strikes.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

bool is_stored(const Remnant& remnant) { return remnant.size_bytes > 0; }

Remnant take(State& state, ValueId id) {
  const Remnant remnant = state.remnants.extract(id).mapped();
  remnant.worker->remnants.erase(id);
  if (remnant.slots > 0) {
    remnant.worker->slots_asked -= remnant.slots;
    file_worker(state, *remnant.worker);
  }
  return remnant;
}

void dismiss(State& state, ValueId id, const Remnant& remnant) {
  wire::Outbox& outbox = state.mail[remnant.worker->peer];
  if (is_stored(remnant)) return outbox.add(wire::Free{id.client}, id.task);
  outbox.add(wire::Cancel{id.client}, id.task);
}

void drop(State& state, ValueId id) { dismiss(state, id, take(state, id)); }

/// Takes the task from wherever it is. It won't be memoized, since there is no knowing which
/// libraries the remnant ran with.
void set_aside(State& state, Task& task) {
  withdraw_task(state, task);
  take_back_dependants(state, task);
  leave_flight(state, task);
  if (task.links) task.links->memo.reset();
}

void end_as_stored(State& state, Task& task, const Remnant& remnant) {
  set_aside(state, task);
  ++state.tasks_done;
  ++task.lane->kernel->tasks_done;
  ++remnant.worker->tasks_done;
  add_copy(result_of(task), *remnant.worker);
  end_with_value(state, task, {task.lane->client->id, remnant.worker->hello.name},
                 {.task = task.id,
                  .outcome = wire::Outcome::stored,
                  .payload = std::as_bytes(std::span(&remnant.size_bytes, 1))});
}

void claim(State& state, Task& task, Worker& worker) {
  set_aside(state, task);
  pardon(state, task, worker);
  links_of(task).claimed = true;
  task.cost_ns = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(task.lane->options.threads * horizon_ns, UINT32_MAX));
  assign_task(state, task, worker, Task::Stage::assigned);
  file_worker(state, worker);
  state.mail[worker.peer].add(wire::Claim{{task.lane->client->id, task.id}, task.attempt});
  // In case it has to run again.
  broadcast(state, *task.lane->kernel);
}

/// A value that is ready may have had its last copy with the worker's former connection.
bool is_missing(const Value& value, const Remnant& remnant) {
  if (value.stage == Value::Stage::lost) return true;
  return value.stage == Value::Stage::ready && value.bulk && !value.bulk->on_shelf &&
         value.size_bytes == remnant.size_bytes &&
         std::ranges::none_of(value.copies, [](const auto& copy) {
           return copy.second.stage == Copy::Stage::there;
         });
}

void attach(State& state, Value& value, const Remnant& remnant) {
  bulk_of(value);
  value.size_bytes = remnant.size_bytes;
  add_copy(value, *remnant.worker);
  touch(state, value);
  if (value.stage == Value::Stage::lost) release_dependants(state, value);
}

/// Whether the client may yet send the remnant's task, or name its value.
bool may_be_wanted(const Client& client, const Value* value) {
  if (value == nullptr) return !client.resumed;
  return value->stage == Value::Stage::lost &&
         (!client.resumed || value->asked || is_needed(*value));
}

void add_remnant(State& state, ValueId id, const Remnant& remnant) {
  if (const auto other = state.remnants.find(id); other != state.remnants.end()) {
    // Two runs may have given different bytes, so only one is kept.
    if (is_stored(other->second) || !is_stored(remnant)) {
      const bool is_repeat =
          other->second.worker == remnant.worker && is_stored(other->second) == is_stored(remnant);
      if (!is_repeat) dismiss(state, id, remnant);
      return;
    }
    drop(state, id);
  }
  state.remnants.emplace(id, remnant);
  remnant.worker->remnants.insert(id);
  remnant.worker->slots_asked += remnant.slots;
}

}  // namespace

void add_remnants(State& state, Worker& worker, std::span<const wire::Remnant> remnants) {
  for (const auto& [id, size_bytes, slots] : remnants) {
    add_remnant(state, id, {&worker, size_bytes, size_bytes > 0 ? 0 : slots});
  }
  file_worker(state, worker);
  for (const wire::Remnant& remnant : remnants) review_remnant(state, remnant.value);
  if (worker.remnants.empty()) return;
  state.remnants_due.emplace_back(state.now + wire::remnant_patience, worker.peer);
}

void review_remnant(State& state, ValueId id) {
  const auto found = state.remnants.find(id);
  Client* client = find_client(state, id.client);
  if (found == state.remnants.end() || client == nullptr) return;
  const Remnant& remnant = found->second;
  if (Task* task = client->tasks.find(id.task)) {
    if (is_stored(remnant)) return end_as_stored(state, *task, take(state, id));
    // A finished remnant takes no slot, so a trial may have begun beside it, and must stay alone.
    if (task->worker != nullptr || remnant.worker->trial != nullptr) return drop(state, id);
    return claim(state, *task, *take(state, id).worker);
  }
  Value* value = find_value(*client, id.task);
  if (value != nullptr && is_stored(remnant) && is_missing(*value, remnant)) {
    return attach(state, *value, take(state, id));
  }
  if (!may_be_wanted(*client, value)) drop(state, id);
}

void on_resumed(State& state, Client& client) {
  client.resumed = true;
  std::vector<ValueId> ids;
  for (auto next = state.remnants.lower_bound({client.id, 0});
       next != state.remnants.end() && next->first.client == client.id; ++next) {
    ids.push_back(next->first);
  }
  for (const ValueId id : ids) review_remnant(state, id);
}

void expire_remnants(State& state) {
  auto& due = state.remnants_due;
  for (; !due.empty() && (state.remnants.empty() || due.front().first <= state.now);
       due.pop_front()) {
    const Worker* worker = find_holder(state, due.front().second);
    while (worker != nullptr && !worker->remnants.empty()) drop(state, *worker->remnants.begin());
  }
}

void forget_running_remnants(State& state, Worker& worker) {
  std::erase_if(worker.remnants, [&](ValueId id) {
    return !is_stored(state.remnants.at(id)) && state.remnants.erase(id) > 0;
  });
}

void forget_remnants(State& state, const Worker& worker) {
  for (const ValueId id : worker.remnants) state.remnants.erase(id);
}

}  // namespace kernelcast::scheduler
