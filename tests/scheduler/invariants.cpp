#include "invariants.hpp"

#include <algorithm>
#include <stdexcept>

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
  expect((missing > 0) == (task.stage == Task::Stage::blocked || task.stage == Task::Stage::ahead),
         "a task waits for inputs exactly when it lacks some");
  expect((task.worker != nullptr) == (task.stage >= Task::Stage::ahead), "a task knows its worker");
  expect(task.result == nullptr || task.result->maker == &task, "a value knows its maker");
  if (task.worker == nullptr) return;
  for (const Input& input : task.inputs()) {
    const Value& value = *input.value;
    expect(value.maker != nullptr ? value.maker->worker == task.worker
                                  : value.copies.contains(task.worker->peer),
           "a worker will get each input of its tasks");
  }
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
      expect(value.held || !value.dependants.empty() || value.recipes > 0 ||
                 value.stage == Value::Stage::awaited,
             "something needs each value");
      expect((value.maker != nullptr) == (value.stage == Value::Stage::making),
             "a task is making each unfinished value");
      copies += value.copies.size();
      for (const auto& [worker, copy] : value.copies) sending[copy.source] += copy.counted ? 1 : 0;
      if (!value.bulk || !value.bulk->on_shelf) continue;
      expect(shelf.contains(id_of(value)), "the shelf has what it is thought to");
      ++shelved;
    }
  }
  expect(shelved == shelf.size(), "the shelf has nothing else");
  expect(state.source.sending == sending[own_depot], "the scheduler's transfers are counted");
  for (const auto& [peer, worker] : state.workers) {
    copies -= worker.values.size();
    expect(worker.source.sending == sending[peer], "a worker's transfers are counted");
  }
  expect(copies == 0, "workers list their copies");
}

void check_kernels(const State& state) {
  std::size_t holds = state.published.size();
  for (const auto& [peer, client] : state.clients) {
    holds += client.kernels.size() + client.lanes.size();
    for (const auto& [id, value] : client.values) holds += value.bulk && value.bulk->recipe ? 1 : 0;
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

}  // namespace

void check_invariants(const State& state, const std::set<ValueId>& shelf) {
  check_tasks(state);
  check_values(state, shelf);
  check_kernels(state);
}

bool holds_nothing(const State& state) {
  return state.flights.empty() && state.recipe_bytes == 0 && state.memo_lanes == 0 &&
         std::ranges::all_of(state.clients, [](const auto& entry) {
           const Client& client = entry.second;
           return client.lanes.empty() && client.values.empty() && client.early_pushes.empty() &&
                  client.window_used_bytes == 0 && client.recalls == 0;
         });
}

}  // namespace kernelcast::testing
