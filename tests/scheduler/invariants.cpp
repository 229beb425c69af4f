#include "invariants.hpp"

#include <algorithm>
#include <stdexcept>

#include "scheduler/recovery.hpp"

namespace kernelcast::testing {
namespace {

using namespace scheduler;

// Not Catch's own macros, which are too slow for the millions of these that a simulation makes.
void expect(bool holds, const char* what) {
  if (!holds) throw std::logic_error(std::string("it should hold that ") + what);
}

void check_task(const Task& task) {
  const auto missing = std::ranges::count_if(
      task.inputs(), [](const Input& input) { return input.value->stage != Value::Stage::ready; });
  expect(missing == (task.links ? task.links->missing : 0), "missing inputs are counted");
  expect(task.is_claimed() ? task.stage == Task::Stage::assigned
                           : (missing > 0) == (task.stage == Task::Stage::blocked ||
                                               task.stage == Task::Stage::ahead),
         "a task waits for inputs exactly when it lacks some");
  expect((task.worker != nullptr) == (task.stage >= Task::Stage::ahead), "a task knows its worker");
  expect(task.result == nullptr || task.result->maker == &task, "a value knows its maker");
  if (task.worker == nullptr || task.is_claimed()) return;
  const std::uint8_t losses = task.lane->options.losses;
  expect(losses == 0 || task.stage == Task::Stage::assigned, "a task with a loss is never held");
  expect((losses > 1) == (task.worker->trial == &task), "a task with two losses is on trial");
  for (const Input& input : task.inputs()) {
    const Value& value = *input.value;
    expect(value.maker != nullptr ? value.maker->worker == task.worker
                                  : value.copies.contains(task.worker->peer),
           "a worker will get each input of its tasks");
  }
}

void check_slots(const State& state, const Worker& worker) {
  std::uint64_t slots = 0;
  for (const Task& task : worker.tasks) slots += task.lane->options.threads;
  for (const ValueId id : worker.remnants) slots += state.remnants.at(id).slots;
  expect(slots == worker.slots_asked, "a worker's tasks and remnants ask for its slots");
  expect(worker.trial == nullptr ||
             worker.tasks.size() + worker.fetching.size() + worker.ahead.size() == 1,
         "a task on trial is alone");
}

void check_tasks(const State& state) {
  std::size_t queued = 0;
  std::size_t at_workers = 0;
  std::uint64_t load_ns = 0;
  for (const auto& [peer, client] : state.clients) {
    std::size_t unfinished = 0;
    std::size_t waiting = 0;
    for (const auto& [key, lane] : client.lanes) {
      unfinished += lane.unfinished;
      waiting += lane.waiting.size();
      expect(lane.rank.has_value() == !lane.waiting.empty(), "lanes with tasks are ready");
    }
    expect(unfinished == client.tasks.size(), "lanes count their tasks");
    queued += waiting;
    load_ns += client.load_ns;
    // The table has no const traversal.
    auto& tasks = const_cast<IdTable<Task>&>(client.tasks);  // NOLINT(*-const-cast)
    tasks.for_each([&](TaskId /*id*/, const Task& task) {
      check_task(task);
      if (task.stage == Task::Stage::queued) --waiting;
      if (task.worker != nullptr) ++at_workers;
    });
    expect(waiting == 0, "queued tasks are in lanes");
  }
  for (const auto& [peer, worker] : state.workers) {
    at_workers -= worker.tasks.size() + worker.fetching.size() + worker.ahead.size();
    std::uint64_t own_ns = 0;
    for (const Task& task : worker.tasks) own_ns += task.cost_ns;
    expect(own_ns == worker.load_ns, "a worker's load is its tasks' cost");
    load_ns -= own_ns;
    check_slots(state, worker);
  }
  expect(queued == state.tasks_waiting && at_workers == 0, "every task is in one place");
  expect(load_ns == 0, "clients' loads add up to workers'");
}

void check_values(const State& state, const std::set<ValueId>& shelf) {
  std::size_t shelved = 0;
  std::size_t copies = 0;
  std::map<PeerId, std::size_t> sending;
  for (const auto& [peer, client] : state.clients) {
    shelved += client.early_pushes.size();
    for (const auto& [id, value] : client.values) {
      expect(value.held || !value.dependants.empty() || value.asked, "something needs each value");
      expect((value.maker != nullptr) == (value.stage == Value::Stage::making),
             "a task is making each unfinished value");
      expect(value.stage != Value::Stage::lost || value.asked || !is_needed(value),
             "a lost value that is needed has been asked for");
      copies += value.copies.size();
      for (const auto& [worker, copy] : value.copies) sending[copy.source] += copy.counted ? 1 : 0;
      if (!value.bulk || !value.bulk->on_shelf) continue;
      expect(shelf.contains(id_of(value)), "the shelf has what it is thought to");
      ++shelved;
    }
  }
  expect(shelved == shelf.size(), "the shelf has nothing else");
  expect(state.source.sending == sending[own_depot], "the scheduler's transfers are counted");
  for (const auto* workers : {&state.workers, &state.leaving}) {
    for (const auto& [peer, worker] : *workers) {
      copies -= worker.values.size();
      expect(worker.source.sending == sending[peer], "a worker's transfers are counted");
    }
  }
  expect(copies == 0, "workers list their copies");
}

void check_indexes(const State& state) {
  std::size_t remnants = 0;
  std::size_t instances = 0;
  for (const auto* workers : {&state.workers, &state.leaving}) {
    for (const auto& [peer, worker] : *workers) {
      remnants += worker.remnants.size();
      for (const ValueId id : worker.remnants) {
        expect(state.remnants.at(id).worker == &worker, "a worker lists only its own remnants");
      }
      if (worker.hello.instance == 0) continue;
      ++instances;
      expect(state.workers_by_instance.at(worker.hello.instance) == &worker,
             "a worker is found by its instance");
    }
  }
  expect(remnants == state.remnants.size(), "workers list all remnants");
  expect(state.workers_by_peer.size() == state.workers.size(), "workers are found by their peers");
  expect(instances == state.workers_by_instance.size(), "no instance outlasts its worker");
}

void check_kernels(const State& state) {
  std::size_t holds = state.published.size();
  for (const auto& [peer, client] : state.clients) {
    holds += client.kernels.size() + client.lanes.size();
  }
  for (const auto& [id, kernel] : state.kernels) {
    holds -= kernel.holds;
    expect(kernel.unheld_place.has_value() == (kernel.holds == 0), "unheld kernels are listed");
    std::size_t holdings = 0;
    for (const auto& [peer, worker] : state.workers) holdings += worker.kernels.count(kernel.ref);
    expect(holdings == kernel.holdings, "holdings are counted");
  }
  expect(holds == 0, "holds are counted");
}

void check_history(const State& state) {
  std::map<const Kernel*, std::uint64_t> unfinished;
  for (const auto& [peer, client] : state.clients) {
    for (const auto& [key, lane] : client.lanes) unfinished[lane.kernel] += lane.unfinished;
  }
  std::size_t records = 0;
  for (const auto& [id, kernel] : state.kernels) {
    if (!kernel.identity.runnable) continue;
    expect(kernel.record->unfinished == unfinished[&kernel], "a kernel's record counts its tasks");
    ++records;
  }
  expect(records == state.history.kernels.size(), "each runnable kernel has one record");
}

}  // namespace

void check_invariants(const State& state, const std::set<ValueId>& shelf) {
  check_tasks(state);
  check_values(state, shelf);
  check_indexes(state);
  check_kernels(state);
  check_history(state);
}

bool holds_nothing(const State& state) {
  return state.flights.empty() && state.remnants.empty() && state.memo_lanes == 0 &&
         std::ranges::all_of(state.clients, [](const auto& entry) {
           const Client& client = entry.second;
           return client.lanes.empty() && client.values.empty() && client.early_pushes.empty() &&
                  client.window_used_bytes == 0 && client.recalls == 0;
         });
}

}  // namespace kernelcast::testing
