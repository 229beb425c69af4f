#include "scheduler/tasks.hpp"

#include <algorithm>

#include "scheduler/queues.hpp"

namespace kernelcast::scheduler {
namespace {

void send_failure(State& state, const Client& client, TaskId task, const Failure& failure) {
  Buffer payload;
  wire::encode_failure(payload, failure);
  state.mail[client.peer].add(
      wire::Results{client.id},
      wire::ResultRecord{
          .task = task, .outcome = wire::Outcome::failure, .payload = payload.span()});
  ++state.tasks_failed;
}

void add_task(State& state, Lane& lane, const wire::TaskRecord& record, const Bytes& records) {
  Client& client = *lane.client;
  if (!record.references.empty()) {
    return send_failure(state, client, record.task,
                        {FailureKind::argument, "an argument is a value that the cluster lacks"});
  }
  const std::size_t cost_bytes = wire::window_cost_bytes(record.arguments.size());
  if (record.arguments.size() > state.limits.max_task_bytes ||
      client.window_used_bytes + cost_bytes > state.limits.window_bytes) {
    throw LimitError("a client sent more than its window allows");
  }
  Task* task = client.tasks.emplace(record.task);
  if (task == nullptr) throw FormatError("a client used one ID for two tasks");
  task->id = record.task;
  task->lane = &lane;
  task->arguments = records.slice(record.arguments);
  task->arrived = state.now;
  task->rows = record.rows;
  lane.waiting.push_back(*task);
  ++lane.unfinished;
  ++state.tasks_waiting;
  client.window_used_bytes += cost_bytes;
}

void cancel_task(State& state, Client& client, TaskId id) {
  Task* task = client.tasks.find(id);
  if (task == nullptr) return;
  if (task->worker != nullptr) state.mail[task->worker->peer].add(wire::Cancel{client.id}, id);
  erase_task(state, *task);
}

Client* find_client(State& state, ClientId id) {
  const auto found = state.clients_by_id.find(id);
  return found == state.clients_by_id.end() ? nullptr : found->second;
}

/// Null if the worker speaks of a task that was cancelled, or of an earlier attempt.
Task* current_attempt(Client& client, const Worker& worker, TaskId id, std::uint16_t attempt) {
  Task* task = client.tasks.find(id);
  return task != nullptr && task->worker == &worker && task->attempt == attempt ? task : nullptr;
}

/// A kernel can write over an earlier task's failure, and its worker mustn't be dropped for that.
Failure failure_in(const wire::ResultRecord& result) {
  try {
    return wire::decode_failure(result.payload);
  } catch (const FormatError& error) {
    return {FailureKind::cluster, error.what()};
  }
}

void count_result(State& state, Worker& worker, const Task& task,
                  const wire::ResultRecord& result) {
  Kernel& kernel = *task.lane->kernel;
  if (result.outcome == wire::Outcome::value) {
    ++state.tasks_done;
    ++worker.tasks_done;
    ++kernel.tasks_done;
  } else {
    ++state.tasks_failed;
  }
  // Results count like arguments, so that large ones don't pile up in a queue of many.
  const float cost_s = result.run_s + (1e-9F * static_cast<float>(result.payload.size()));
  if (task.rows == 0) {
    kernel.call_time.add(cost_s);
  } else if (task.rows == wire::broadcast_rows) {
    kernel.broadcast_time.add(cost_s);
  } else if (result.outcome == wire::Outcome::value || task.rows == 1) {
    kernel.row_time.add(cost_s / static_cast<float>(task.rows));
  }
}

}  // namespace

Kernel* on_tasks(State& state, Client& client, const wire::Tasks& head, const Bytes& records) {
  const auto found = client.kernels.find(head.kernel);
  if (found == client.kernels.end() || !found->second->identity.runnable) {
    throw FormatError("a task names an unknown kernel, or one that can't run");
  }
  const wire::RunOptions& options = head.options;
  if (!(options.timeout_s >= 0) || options.threads == 0 ||
      options.threads > wire::max_worker_slots) {
    throw FormatError("a task has impossible options");
  }
  Kernel* kernel = found->second;
  Lane& lane = lane_for(state, client, *kernel, options);
  const bool was_empty = lane.waiting.empty();
  // After a throw the client is dropped, and that takes its half-filed lane along.
  for (ByteReader reader(records.span()); !reader.done();) {
    add_task(state, lane, wire::read_task(reader), records);
  }
  const bool began = was_empty && !lane.waiting.empty();
  if (was_empty) file_lane(state, lane);
  return began ? kernel : nullptr;
}

void on_cancel(State& state, Client& client, ByteSpan records) {
  for (ByteReader reader(records); !reader.done();)
    cancel_task(state, client, reader.get<TaskId>());
}

std::map<Kernel*, std::string> on_results(State& state, Worker& worker, const wire::Results& head,
                                          ByteSpan records) {
  worker.stalled = false;
  file_worker(state, worker);
  std::map<Kernel*, std::string> unloadable;
  Client* client = find_client(state, head.client);
  if (client == nullptr) return unloadable;
  wire::Outbox& outbox = state.mail[client->peer];
  const wire::Results forwarded{head.client, worker.hello.name};
  for (ByteReader reader(records); !reader.done();) {
    wire::ResultRecord result = wire::read_result(reader);
    Task* task = current_attempt(*client, worker, result.task, result.attempt);
    if (task == nullptr) continue;
    if (result.outcome == wire::Outcome::failure) {
      const Failure failure = failure_in(result);
      const bool retry =
          failure.kind == FailureKind::crashed && task->crashes < task->lane->options.retries;
      if (retry) ++task->crashes;
      if (failure.kind == FailureKind::compile) unloadable[task->lane->kernel] = failure.message;
      if (retry || failure.kind == FailureKind::compile) {
        requeue_task(state, *task);
        continue;
      }
    }
    count_result(state, worker, *task, result);
    result.queued_s += task->queued_s;
    result.compile_s += task->compile_s;
    outbox.add(forwarded, result);
    erase_task(state, *task);
  }
  return unloadable;
}

void on_returned(State& state, Worker& worker, const wire::Returned& head, ByteSpan records) {
  worker.stalled = true;
  file_worker(state, worker);
  Client* client = find_client(state, head.client);
  if (client == nullptr) return;
  std::vector<wire::TaskRecord> returned;
  for (ByteReader reader(records); !reader.done();) returned.push_back(wire::read_task(reader));
  // Each goes first in its lane, so the last is put back first.
  std::ranges::reverse(returned);
  for (const auto& record : returned) {
    if (Task* task = current_attempt(*client, worker, record.task, record.attempt)) {
      requeue_task(state, *task);
    }
  }
}

void fail_waiting_tasks(State& state, Lane& lane, const Failure& failure) {
  // The lane may go with its last task.
  for (std::size_t left = lane.waiting.size(); left > 0; --left) {
    send_failure(state, *lane.client, lane.waiting.front().id, failure);
    erase_task(state, lane.waiting.front());
  }
}

void cancel_all_tasks(State& state, Client& client) {
  std::vector<TaskId> ids;
  ids.reserve(client.tasks.size());
  client.tasks.for_each([&](TaskId id, const Task& /*task*/) { ids.push_back(id); });
  // Newest first, which leaves each lane's first task, and so its rank, alone until the end.
  std::ranges::sort(ids, std::greater());
  for (const TaskId id : ids) cancel_task(state, client, id);
  while (!client.lanes.empty()) file_lane(state, client.lanes.begin()->second);
}

}  // namespace kernelcast::scheduler
