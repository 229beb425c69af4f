#include "scheduler/ahead.hpp"

#include <algorithm>

#include "scheduler/endings.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/sender.hpp"

namespace kernelcast::scheduler {
namespace {

/// For each worker. It hides the round trip of a chain's shortest links many times over.
constexpr std::size_t most_ahead = 2048;
constexpr std::size_t most_candidates = 8192;
/// The rest of a fan-out is left for all workers to share.
constexpr std::size_t most_for_one_value = 4;
/// Keeps the check cheap, which is made again whenever one of the inputs ends.
constexpr std::size_t most_inputs = 32;
/// Beside a longer task a round trip is little, and a free choice of worker is worth more.
constexpr std::uint64_t longest_ns = horizon_ns / 4;

bool is_short(const Task& task) {
  return task.stage == Task::Stage::blocked && may_queue(task.lane->options) &&
         task.memo() == nullptr && task.inputs().size() <= most_inputs &&
         expected_ns(*task.lane->kernel, task.rows) <= longest_ns;
}

/// Whether the value will be at the worker with no transfer, and no word from the scheduler's disk.
bool will_have(const Worker& worker, const Value& value) {
  if (value.stage == Value::Stage::ready) return !value.bulk || value.is_at(worker.peer);
  return value.maker != nullptr && value.maker->worker == &worker &&
         value.maker->memo() == nullptr && value.sent_ahead < most_for_one_value;
}

bool may_go(const Task& task, const Worker& worker) {
  return is_short(task) && !task.lane->client->congested && can_serve(worker, *task.lane) &&
         std::ranges::all_of(task.inputs(),
                             [&](const Input& input) { return will_have(worker, *input.value); });
}

bool has_room(const State& state, const Worker& worker) {
  return !worker.stalled && worker.reserved_for == nullptr && worker.trial == nullptr &&
         worker.ahead.size() < most_ahead &&
         worker.ahead_ns * state.depth < worker.hello.slots * horizon_ns;
}

void send_candidates(State& state, Worker& worker) {
  while (!worker.candidates.empty() && has_room(state, worker)) {
    const ValueId id = worker.candidates.front();
    worker.candidates.pop_front();
    Client* client = find_client(state, id.client);
    Task* task = client == nullptr ? nullptr : client->tasks.find(id.task);
    if (task == nullptr || !may_go(*task, worker)) continue;
    for (const Input& input : task->inputs()) {
      if (input.value->maker != nullptr) ++input.value->sent_ahead;
    }
    Sender(state, *task->lane, worker).send(*task, Task::Stage::ahead);
  }
}

}  // namespace

void propose_ahead(State& state, const Task& task) {
  if (!is_short(task)) return;
  for (const Input& input : task.inputs()) {
    const Value& value = *input.value;
    if (value.stage == Value::Stage::ready) continue;
    Worker* worker = value.maker == nullptr ? nullptr : value.maker->worker;
    if (worker == nullptr || worker->candidates.size() >= most_candidates) return;
    worker->candidates.push_back({task.lane->client->id, task.id});
    state.with_candidates.insert(worker->peer);
    return;
  }
}

void propose_dependants(State& state, const Value& value) {
  for (std::size_t count = 0; const Input& input : value.dependants) {
    if (++count > most_for_one_value) break;
    propose_ahead(state, *input.task);
  }
}

void send_ahead(State& state) {
  for (auto peer = state.with_candidates.begin(); peer != state.with_candidates.end();) {
    Worker& worker = state.workers.at(*peer);
    send_candidates(state, worker);
    peer = worker.candidates.empty() ? state.with_candidates.erase(peer) : std::next(peer);
  }
}

void take_back_dependants(State& state, Task& task) {
  if (task.result == nullptr) return;
  for (std::vector<Value*> values{task.result}; !values.empty();) {
    Value& value = *values.back();
    values.pop_back();
    if (std::exchange(value.sent_ahead, 0) == 0) continue;
    for (const Input& input : value.dependants) {
      if (input.task->stage != Task::Stage::ahead) continue;
      withdraw_task(state, *input.task);
      if (input.task->result != nullptr) values.push_back(input.task->result);
    }
  }
}

}  // namespace kernelcast::scheduler
