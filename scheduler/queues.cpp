#include "scheduler/queues.hpp"

#include "scheduler/holds.hpp"

namespace kernelcast::scheduler {
namespace {

void unassign(State& state, Task& task) {
  Worker& worker = *std::exchange(task.worker, nullptr);
  worker.tasks.erase(worker.tasks.iterator_to(task));
  worker.slots_asked -= task.lane->options.threads;
  worker.load_ns -= task.cost_ns;
  task.lane->client->load_ns -= task.cost_ns;
  file_worker(state, worker);
}

}  // namespace

std::uint64_t room_ns(const Worker& worker) {
  const std::uint64_t limit_ns = worker.stalled ? 0 : worker.hello.slots * horizon_ns;
  return limit_ns > worker.load_ns ? limit_ns - worker.load_ns : 0;
}

void unfile_worker(Worker& worker) {
  if (auto* list = std::exchange(worker.filed_in, nullptr)) list->erase(list->iterator_to(worker));
}

void file_worker(State& state, Worker& worker) {
  List<Worker>* list = nullptr;
  if (worker.idle_slots() > 0) {
    list = &state.idle;
  } else if (room_ns(worker) > 0) {
    list = &state.roomy;
  }
  if (list == worker.filed_in) return;
  unfile_worker(worker);
  worker.filed_in = list;
  if (list != nullptr) list->push_back(worker);
}

void end_reservation(Lane& lane) {
  if (Worker* worker = std::exchange(lane.reserved, nullptr)) worker->reserved_for = nullptr;
}

Lane& lane_for(State& state, Client& client, Kernel& kernel, const wire::RunOptions& options) {
  const auto [entry, is_new] = client.lanes.try_emplace({&kernel, options});
  Lane& lane = entry->second;
  if (is_new) {
    lane.client = &client;
    lane.kernel = &kernel;
    lane.options = options;
    ++kernel.lanes;
    hold(state, kernel);
    kernel.ran_while_held = true;
    kernel.had_threads = kernel.had_threads || options.threads > 1;
  }
  return lane;
}

void file_lane(State& state, Lane& lane) {
  Client& client = *lane.client;
  const bool was_ready = !client.ready_lanes.empty();
  if (lane.rank) {
    client.ready_lanes.erase(*std::exchange(lane.rank, std::nullopt));
    --lane.kernel->ready_lanes;
  }
  if (!lane.waiting.empty()) {
    lane.rank = {-std::int64_t{lane.options.priority}, lane.waiting.front().id};
    client.ready_lanes.emplace(*lane.rank, &lane);
    ++lane.kernel->ready_lanes;
  }

  if (lane.waiting.empty()) end_reservation(lane);

  const bool is_ready = !client.ready_lanes.empty();
  if (is_ready && !was_ready) state.ready_clients.push_back(client);
  if (was_ready && !is_ready) state.ready_clients.erase(state.ready_clients.iterator_to(client));
  if (lane.unfinished > 0) return;
  --lane.kernel->lanes;
  release(state, *lane.kernel);
  client.lanes.erase({lane.kernel, lane.options});
}

Task& assign_task(State& state, Lane& lane, Worker& worker, std::uint32_t cost_ns) {
  Task& task = lane.waiting.front();
  lane.waiting.pop_front();
  --state.tasks_waiting;
  worker.tasks.push_back(task);
  worker.slots_asked += lane.options.threads;
  worker.load_ns += cost_ns;
  lane.client->load_ns += cost_ns;
  task.worker = &worker;
  task.cost_ns = cost_ns;
  ++task.attempt;
  return task;
}

void requeue_task(State& state, Task& task) {
  unassign(state, task);
  task.lane->waiting.push_front(task);
  ++state.tasks_waiting;
  file_lane(state, *task.lane);
}

void erase_task(State& state, Task& task) {
  Lane& lane = *task.lane;
  Client& client = *lane.client;
  bool lane_changed = --lane.unfinished == 0;
  if (task.worker != nullptr) {
    unassign(state, task);
  } else {
    lane_changed = lane_changed || &task == &lane.waiting.front();
    lane.waiting.erase(lane.waiting.iterator_to(task));
    --state.tasks_waiting;
  }
  client.window_used_bytes -= wire::window_cost_bytes(task.arguments.size());
  client.tasks.erase(task.id);
  if (lane_changed) file_lane(state, lane);
}

}  // namespace kernelcast::scheduler
