#include "scheduler/queues.hpp"

#include "scheduler/history.hpp"
#include "scheduler/holds.hpp"
#include "scheduler/memoize.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Task::Stage;

void join_worker(Task& task, Worker& worker, Stage stage) {
  task.worker = &worker;
  task.stage = stage;
  if (stage == Stage::assigned) {
    worker.tasks.push_back(task);
    worker.slots_asked += task.lane->options.threads;
    worker.load_ns += task.cost_ns;
    task.lane->client->load_ns += task.cost_ns;
  } else if (stage == Stage::ahead) {
    worker.ahead.push_back(task);
    worker.ahead_ns += task.cost_ns;
  } else {
    worker.fetching.push_back(task);
  }
}

Worker& leave_worker(Task& task) {
  Worker& worker = *std::exchange(task.worker, nullptr);
  if (worker.trial == &task) worker.trial = nullptr;
  if (task.stage == Stage::assigned) {
    worker.tasks.erase(worker.tasks.iterator_to(task));
    worker.slots_asked -= task.lane->options.threads;
    worker.load_ns -= task.cost_ns;
    task.lane->client->load_ns -= task.cost_ns;
  } else if (task.stage == Stage::ahead) {
    worker.ahead.erase(worker.ahead.iterator_to(task));
    worker.ahead_ns -= task.cost_ns;
  } else {
    worker.fetching.erase(worker.fetching.iterator_to(task));
  }
  return worker;
}

Lane& move_lane(State& state, Task& task, const wire::RunOptions& options, Home home) {
  Lane& old = *task.lane;
  task.lane = &lane_for(state, *old.client, *old.kernel, options, home);
  ++task.lane->unfinished;
  if (--old.unfinished == 0) file_lane(state, old);
  return *task.lane;
}

Lane& move_home(State& state, Task& task, Home home) {
  return task.lane->home == home ? *task.lane : move_lane(state, task, task.lane->options, home);
}

void join_lane(State& state, Task& task, Lane& lane, bool first) {
  task.stage = Stage::queued;
  ++state.tasks_waiting;
  if (!first) return lane.waiting.push_back(task);
  if (lane.waiting.empty()) lane.waiting_since = state.now;
  lane.waiting.push_front(task);
  file_lane(state, lane);
}

}  // namespace

std::uint64_t room_ns(const Worker& worker) {
  if (worker.stalled || worker.trial != nullptr) return 0;
  const std::uint64_t limit_ns = worker.hello.slots * horizon_ns;
  return limit_ns > worker.load_ns ? limit_ns - worker.load_ns : 0;
}

void unfile_worker(Worker& worker) {
  if (auto* list = std::exchange(worker.filed_in, nullptr)) list->erase(list->iterator_to(worker));
}

void file_worker(State& state, Worker& worker) {
  if (worker.retiring) return unfile_worker(worker);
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

Lane& lane_for(State& state, Client& client, Kernel& kernel, const wire::RunOptions& options,
               Home home) {
  const auto [entry, is_new] = client.lanes.try_emplace({&kernel, options, home});
  Lane& lane = entry->second;
  if (is_new) {
    lane.client = &client;
    lane.kernel = &kernel;
    lane.options = options;
    lane.home = home;
    if (home.kind == Home::Kind::memo) ++state.memo_lanes;
    ++kernel.lanes;
    hold(state, kernel);
    record_use(state, kernel);
    client.gives_priorities = client.gives_priorities || options.priority != 0;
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
    const Task& first = lane.waiting.front();
    lane.rank = {-std::int64_t{lane.options.priority}, first.order, first.id};
    client.ready_lanes.emplace(*lane.rank, &lane);
    ++lane.kernel->ready_lanes;
  }

  if (lane.waiting.empty()) end_reservation(lane);

  const bool is_ready = !client.ready_lanes.empty();
  if (is_ready && !was_ready) state.ready_clients.push_back(client);
  if (was_ready && !is_ready) state.ready_clients.erase(state.ready_clients.iterator_to(client));
  if (lane.unfinished > 0) return;
  if (lane.home.kind == Home::Kind::memo) --state.memo_lanes;
  --lane.kernel->lanes;
  release(state, *lane.kernel);
  client.lanes.erase({lane.kernel, lane.options, lane.home});
}

void queue_task(State& state, Task& task, Home home) {
  Lane& lane = move_home(state, task, home);
  if (lane.waiting.empty()) state.needed_kernels.push_back(lane.kernel);
  join_lane(state, task, lane, lane.waiting.empty() || task.order < lane.waiting.front().order);
}

void queue_again(State& state, Task& task, Home home) {
  join_lane(state, task, move_home(state, task, home), true);
}

void assign_task(State& state, Task& task, Worker& worker, Stage stage) {
  if (task.stage == Stage::queued) {
    task.lane->waiting.pop_front();
    --state.tasks_waiting;
  }
  join_worker(task, worker, stage);
  if (std::exchange(worker.attempt_is_spent, false)) ++worker.attempt;
  task.attempt = worker.attempt;
}

void set_losses(State& state, Task& task, std::uint8_t losses) {
  wire::RunOptions options = task.lane->options;
  options.losses = losses;
  move_lane(state, task, options, task.lane->home);
}

void activate_task(State& state, Task& task) {
  Worker& worker = leave_worker(task);
  join_worker(task, worker, Stage::assigned);
  file_worker(state, worker);
}

void detach_task(State& state, Task& task) {
  if (task.worker != nullptr) {
    Worker& worker = leave_worker(task);
    file_worker(state, worker);
    if (!worker.leftovers.empty()) {
      const ValueId id{task.lane->client->id, task.id};
      if (worker.leftovers.erase(id) > 0) state.touched_leftovers.emplace_back(worker.peer, id);
    }
  } else if (task.stage == Stage::queued) {
    Lane& lane = *task.lane;
    const bool was_first = &task == &lane.waiting.front();
    lane.waiting.erase(lane.waiting.iterator_to(task));
    --state.tasks_waiting;
    if (was_first) file_lane(state, lane);
  }
  task.stage = Stage::blocked;
}

void erase_task(State& state, Task& task) {
  Lane& lane = *task.lane;
  Client& client = *lane.client;
  detach_task(state, task);
  if (task.links) {
    leave_flight(state, task);
    for (Input& input : task.links->inputs) {
      auto& dependants = input.value->dependants;
      dependants.erase(dependants.iterator_to(input));
      if (dependants.empty()) touch(state, *input.value);
    }
  }
  if (task.result != nullptr) task.result->maker = nullptr;
  if (!task.is_redo()) client.window_used_bytes -= wire::window_cost_bytes(task.arguments.size());
  client.moved = true;
  --lane.kernel->record->unfinished;
  client.tasks.erase(task.id);
  if (--lane.unfinished == 0) file_lane(state, lane);
}

}  // namespace kernelcast::scheduler
