#include "scheduler/memoize.hpp"

#include <algorithm>

#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/placement.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/transfers.hpp"
#include "store/memo.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Flight::Stage;

/// For each client, so that nobody's lookup stands behind another's million.
constexpr std::size_t most_recalls = 64;
/// How long a client that has stopped reading may keep another's identical task waiting.
constexpr std::chrono::seconds runner_patience(1);

const std::vector<Digest>& libraries_of(const State& state, Kernel& kernel) {
  if (kernel.libraries) return *kernel.libraries;
  std::set<Digest> different;
  for (const auto& [peer, worker] : state.workers) {
    const Holding* holding = worker.holding_of(kernel);
    if (holding != nullptr && holding->state == wire::KernelState::ready) {
      different.insert(holding->libraries);
    }
  }
  return kernel.libraries.emplace(different.begin(), different.end());
}

Digest key_of(const Task& task, const Digest& libraries) {
  return store::memo_key(task.lane->kernel->identity.id, libraries,
                         task.memo()->description.span());
}

void join_flight(State& state, Task& task, std::span<const Digest> libraries) {
  detach_task(state, task);
  task.stage = Task::Stage::flying;
  const Digest call = key_of(task, {});
  const auto [entry, is_new] = state.flights.try_emplace(call);
  Flight& flight = entry->second;
  task.memo()->flight = call;
  task.memo()->place = flight.tasks.insert(flight.tasks.end(), &task);
  if (!is_new) return;
  flight.asker = task.lane->client->id;
  ++task.lane->client->recalls;
  std::vector<Digest> keys;
  for (const Digest& one : libraries) keys.push_back(key_of(task, one));
  state.storage->recall(call, std::move(keys));
}

Flight& flight_of(State& state, const Task& task) { return state.flights.at(*task.memo()->flight); }

/// Takes the task out of its flight, and ends it with the flight's results.
void answer(State& state, Flight& flight, Task& task) {
  const bool ran = flight.runner == &task;
  if (ran) flight.runner = nullptr;
  leave_flight(state, task);
  wire::ResultRecord result{
      .task = task.id, .queued_s = seconds_between(task.arrived, state.now), .memoized = true};
  if (ran) {
    result = flight.record;
    result.output = flight.output.span();
  } else {
    ++state.tasks_memoized;
  }
  const Packed& packed = flight.results;
  result.outcome = packed.large ? wire::Outcome::stored : wire::Outcome::value;
  result.payload =
      packed.large ? std::as_bytes(std::span(&packed.size_bytes, 1)) : packed.content.span();
  if (packed.large && !ran) {
    Value& value = result_of(task);
    Bulk& bulk = bulk_of(value);
    bulk.on_shelf = bulk.pinned = true;
    state.storage->shelve(id_of(value), packed.blob);
  }
  end_with_value(state, task, {task.lane->client->id, ran ? flight.worker : ""}, result);
}

void answer_all(State& state, const Digest& call) {
  Flight& flight = state.flights.at(call);
  while (!flight.tasks.empty()) answer(state, flight, *flight.tasks.front());
  state.flights.erase(call);
}

/// Null if every task's client is congested.
Task* first_free_task(const Flight& flight) {
  const auto found = std::ranges::find_if(
      flight.tasks, [](const Task* task) { return !task->lane->client->congested; });
  return found == flight.tasks.end() ? nullptr : *found;
}

bool is_held_up(const Flight& flight) {
  const Task* runner = flight.runner;
  return runner != nullptr && runner->stage == Task::Stage::queued &&
         runner->lane->client->congested && first_free_task(flight) != nullptr;
}

}  // namespace

void replace_stuck_runners(State& state) {
  if (state.flights.empty() || state.clients.size() == 1 ||
      std::ranges::none_of(state.ready_clients, &Client::congested)) {
    return state.flights_due.reset();
  }
  if (state.flights_due && state.now < *state.flights_due) return;
  if (!std::exchange(state.flights_due, state.now + runner_patience)) return;
  for (auto& [call, flight] : state.flights) {
    if (!is_held_up(flight)) continue;
    Task& task = *std::exchange(flight.runner, nullptr);
    detach_task(state, task);
    task.stage = Task::Stage::flying;
    state.touched_flights.push_back(call);
  }
}

void recall_tasks(State& state) {
  if (state.memo_lanes == 0) return;
  std::vector<Lane*> lanes;
  for (const Client& client : state.ready_clients) {
    if (client.congested) continue;
    for (const auto& [rank, lane] : client.ready_lanes) {
      if (lane->home.kind == Home::Kind::memo) lanes.push_back(lane);
    }
  }
  for (Lane* lane : lanes) {
    const std::vector<Digest>& libraries = libraries_of(state, *lane->kernel);
    while (!libraries.empty() && !lane->waiting.empty() && lane->client->recalls < most_recalls) {
      join_flight(state, lane->waiting.front(), libraries);
    }
  }
}

void on_recalled(State& state, const Digest& call, const std::optional<Packed>& results) {
  Flight& flight = state.flights.at(call);
  if (Client* asker = find_client(state, flight.asker); asker != nullptr && asker->recalls > 0) {
    --asker->recalls;
  }
  if (results) {
    flight.results = *results;
    return answer_all(state, call);
  }
  flight.stage = Stage::running;
  state.touched_flights.push_back(call);
}

void on_memo_result(State& state, Task& task, const Worker& worker,
                    const wire::ResultRecord& result) {
  task.stage = Task::Stage::flying;
  Flight& flight = flight_of(state, task);
  flight.key = key_of(task, worker.holding_of(*task.lane->kernel)->libraries);
  flight.worker = worker.hello.name;
  flight.record = result;
  flight.record.payload = flight.record.output = {};
  flight.output = Bytes::copy_of(result.output);
  flight.results = {.large = result.outcome == wire::Outcome::stored,
                    .size_bytes = size_of(result)};
  if (flight.results.large) {
    flight.stage = Stage::pulling;
    bulk_of(*task.result).pusher = worker.peer;
    return state.mail[worker.peer].add(wire::Push{id_of(*task.result)});
  }
  flight.results.content = Bytes::copy_of(result.payload);
  flight.stage = Stage::keeping;
  state.storage->keep(*task.memo()->flight, flight.key, flight.results);
}

void on_result_pulled(State& state, Task& task) {
  Flight& flight = flight_of(state, task);
  task.result->bulk->pinned = true;
  flight.results.blob = state.storage->find(id_of(*task.result));
  flight.stage = Stage::keeping;
  state.storage->keep(*task.memo()->flight, flight.key, flight.results);
}

void on_pull_failed(State& state, Task& task) {
  Flight& flight = flight_of(state, task);
  flight.stage = Stage::running;
  answer(state, flight, task);
}

void on_pull_interrupted(State& state, Task& task) {
  flight_of(state, task).stage = Stage::running;
  requeue_task(state, task);
}

void on_kept(State& state, const Digest& call) { answer_all(state, call); }

void leave_flight(State& state, Task& task) {
  Memo* memo = task.memo();
  if (memo == nullptr || !memo->flight) return;
  Flight& flight = flight_of(state, task);
  flight.tasks.erase(memo->place);
  state.touched_flights.push_back(*std::exchange(memo->flight, std::nullopt));
  if (flight.runner != &task) return;
  flight.runner = nullptr;
  if (flight.stage == Stage::pulling) flight.stage = Stage::running;
  if (task.result != nullptr) drop_all_copies(state, *task.result);
}

void review_flight(State& state, const Digest& call) {
  const auto entry = state.flights.find(call);
  if (entry == state.flights.end()) return;
  Flight& flight = entry->second;
  if (flight.stage != Stage::running || flight.runner != nullptr) return;
  if (flight.tasks.empty()) {
    state.flights.erase(entry);
    return;
  }
  Task* next = first_free_task(flight);
  flight.runner = next != nullptr ? next : flight.tasks.front();
  queue_task(state, *flight.runner, home_of(state, *flight.runner));
}

}  // namespace kernelcast::scheduler
