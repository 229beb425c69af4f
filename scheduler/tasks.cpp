#include "scheduler/tasks.hpp"

#include <algorithm>

#include "scheduler/digests.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/history.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/prefetch.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/remnants.hpp"
#include "scheduler/shares.hpp"
#include "scheduler/transfers.hpp"
#include "scheduler/values.hpp"

namespace kernelcast::scheduler {
namespace {

void fill_task(const State& state, Task& task, Lane& lane, const wire::TaskRecord& record,
               const Bytes& records) {
  task.id = record.task;
  task.order = static_cast<std::int64_t>(record.task);
  task.lane = &lane;
  task.arguments = records.slice(record.arguments);
  task.arrived = state.now;
  task.rows = record.rows;
  ++lane.kernel->record->unfinished;
  ++lane.unfinished;
}

void start_task(State& state, Task& task, const wire::TaskRecord& record) {
  if (record.references.empty() && record.description.empty()) {
    queue_task(state, task, {});
  } else {
    link_task(state, task, record.references);
    if (!record.description.empty()) describe_task(task, record.description);
    admit_task(state, task);
  }
  if (!state.remnants.empty()) review_remnant(state, {task.lane->client->id, task.id});
}

void add_task(State& state, Lane& lane, const wire::TaskRecord& record, const Bytes& records) {
  Client& client = *lane.client;
  const std::size_t cost_bytes = wire::window_cost_bytes(record.arguments.size());
  if (record.arguments.size() > state.limits.max_task_bytes ||
      client.window_used_bytes + cost_bytes > state.limits.window_bytes) {
    throw LimitError("a client sent more than its window allows");
  }
  const bool is_value = !client.values.empty() && client.values.contains(record.task);
  Task* task = is_value ? nullptr : client.tasks.emplace(record.task);
  if (task == nullptr) throw FormatError("a client used one ID for two tasks");
  fill_task(state, *task, lane, record, records);
  client.window_used_bytes += cost_bytes;
  start_task(state, *task, record);
}

void add_redo(State& state, Lane& lane, const wire::TaskRecord& record, const Bytes& records) {
  Value* value = accept_redo(state, *lane.client, record.task);
  if (value == nullptr) return;
  Task& task = *lane.client->tasks.emplace(record.task);
  fill_task(state, task, lane, record, records);
  links_of(task).redo = true;
  task.result = value;
  value->maker = &task;
  value->stage = Value::Stage::making;
  start_task(state, task, record);
}

template <class Head, class Add>
void add_each(State& state, Client& client, const Head& head, const Bytes& records, Add add) {
  const auto found = client.kernels.find(head.kernel);
  if (found == client.kernels.end() || !found->second->identity.runnable) {
    throw FormatError("a task names an unknown kernel, or one that can't run");
  }
  const wire::RunOptions& options = head.options;
  if (!(options.timeout_s >= 0) || options.threads == 0 ||
      options.threads > wire::max_worker_slots || options.losses >= wire::max_worker_losses) {
    throw FormatError("a task has impossible options");
  }
  Lane& lane = lane_for(state, client, *found->second, options);
  // Keeps the lane while tasks pass through it to other homes. After a throw the client is
  // dropped, and its lanes with it.
  ++lane.unfinished;
  for (ByteReader reader(records.span()); !reader.done();) {
    add(state, lane, wire::read_task(reader), records);
  }
  if (--lane.unfinished == 0) file_lane(state, lane);
}

/// Null if the worker speaks of a task that was cancelled, or of an earlier attempt.
Task* current_attempt(Client& client, const Worker& worker, TaskId id, std::uint16_t attempt) {
  Task* task = client.tasks.find(id);
  return task != nullptr && task->worker == &worker && task->attempt == attempt ? task : nullptr;
}

void count_result(State& state, Worker& worker, const Task& task,
                  const wire::ResultRecord& result) {
  record_run(state, worker, task, result);
  Kernel& kernel = *task.lane->kernel;
  const bool succeeded = result.outcome != wire::Outcome::failure;
  if (succeeded) {
    ++state.tasks_done;
    ++worker.tasks_done;
    ++kernel.tasks_done;
    kernel.stores_results = result.outcome == wire::Outcome::stored;
  }
  // Results count like arguments, so that large ones don't pile up in a queue of many.
  const float cost_s = result.run_s + (1e-9F * static_cast<float>(size_of(result)));
  if (task.rows == 0) {
    kernel.call_time.add(cost_s);
  } else if (task.rows == wire::broadcast_rows) {
    kernel.broadcast_time.add(cost_s);
  } else if (succeeded || task.rows == 1) {
    kernel.row_time.add(cost_s, task.rows);
  }
}

void check_result(const wire::ResultRecord& result) {
  if (result.outcome > wire::Outcome::stored || result.memoized ||
      size_of(result) > wire::max_value_bytes) {
    throw FormatError("a worker sent a result that no task can have");
  }
}

bool stays_at_worker(const wire::ResultRecord& result) {
  return result.kept || result.outcome == wire::Outcome::stored;
}

/// Returns whether the task waits again, rather than ends with that failure.
bool try_again(State& state, Task& task, const Failure& failure,
               std::map<Kernel*, std::string>& unloadable) {
  if (failure.kind == FailureKind::compile) {
    unloadable[task.lane->kernel] = failure.message;
  } else {
    record_failure(state, cause_of(failure.kind), task.lane->kernel, task.worker, failure.message);
    if (failure.kind != FailureKind::crashed || task.crashes >= task.lane->options.retries)
      return false;
    ++task.crashes;
  }
  requeue_task(state, task);
  return true;
}

/// For any result but a small value that only its client wants.
void take_result(State& state, Worker& worker, Task& task, const wire::Results& head,
                 const wire::ResultRecord& result) {
  detach_task(state, task);
  if (result.outcome == wire::Outcome::failure) return end_without_value(state, task, head, result);
  if (stays_at_worker(result)) add_copy(result_of(task), worker);
  if (task.memo() != nullptr) return on_memo_result(state, task, worker, result);
  end_with_value(state, task, head, result);
}

}  // namespace

void on_tasks(State& state, Client& client, const wire::Tasks& head, const Bytes& records) {
  add_each(state, client, head, records, add_task);
}

void on_redo(State& state, Client& client, const wire::Redo& head, const Bytes& records) {
  add_each(state, client, head, records, add_redo);
}

void on_cancel(State& state, Client& client, ByteSpan records) {
  for (ByteReader reader(records); !reader.done();) {
    const auto id = reader.get<TaskId>();
    if (Task* task = client.tasks.find(id); task != nullptr && !task->is_redo()) {
      cancel_task(state, *task);
    } else if (Value* value = find_value(client, id)) {
      cancel_value(state, *value);
    }
  }
}

std::map<Kernel*, std::string> on_results(State& state, Worker& worker, const wire::Results& head,
                                          ByteSpan records) {
  worker.stalled = false;
  file_worker(state, worker);
  std::map<Kernel*, std::string> unloadable;
  Client* client = find_client(state, head.client);
  if (client != nullptr) prefetch_tasks(*client, records);
  wire::Outbox* outbox = client == nullptr ? nullptr : &state.mail[client->peer];
  const wire::Results forwarded{head.client, worker.hello.name};
  Usage usage;
  for (ByteReader reader(records); !reader.done();) {
    wire::ResultRecord result = wire::read_result(reader);
    check_result(result);
    Task* task =
        client == nullptr ? nullptr : current_attempt(*client, worker, result.task, result.attempt);
    if (task == nullptr) {
      if (stays_at_worker(result)) discard_result(state, worker, {head.client, result.task});
      continue;
    }
    usage.add(*task, result.run_s);
    if (result.outcome == wire::Outcome::failure &&
        try_again(state, *task, failure_in(result), unloadable)) {
      continue;
    }
    count_result(state, worker, *task, result);
    result.queued_s += task->queued_s;
    result.compile_s += task->compile_s;
    if (result.outcome == wire::Outcome::value && !result.kept && task->result == nullptr &&
        task->memo() == nullptr) {
      outbox->add(forwarded, result);
      erase_task(state, *task);
    } else {
      take_result(state, worker, *task, forwarded, result);
    }
  }
  if (client != nullptr) charge(state, *client, usage);
  return unloadable;
}

void on_returned(State& state, Worker& worker, const wire::Returned& head, ByteSpan records) {
  worker.stalled = true;
  // What it runs may take long, and any other worker's slot will serve as well.
  if (Lane* lane = worker.reserved_for; lane != nullptr && lane->options.threads == 1)
    end_reservation(*lane);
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
    fail_task(state, lane.waiting.front(), failure);
  }
}

void cancel_all_tasks(State& state, Client& client) {
  std::vector<TaskId> ids;
  ids.reserve(client.tasks.size());
  client.tasks.for_each([&](TaskId id, const Task& /*task*/) { ids.push_back(id); });
  // Newest first, which leaves each lane's first task, and so its rank, alone until the end.
  std::ranges::sort(ids, std::greater());
  for (const TaskId id : ids) cancel_task(state, *client.tasks.find(id));
  while (!client.lanes.empty()) {
    Lane& lane = client.lanes.begin()->second;
    lane.unfinished = 0;
    file_lane(state, lane);
  }
}

}  // namespace kernelcast::scheduler
