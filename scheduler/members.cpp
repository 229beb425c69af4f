#include "scheduler/members.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/broadcast.hpp"
#include "scheduler/catalogue.hpp"
#include "scheduler/drain.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/history.hpp"
#include "scheduler/probes.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/remnants.hpp"
#include "scheduler/settle.hpp"
#include "scheduler/strikes.hpp"
#include "scheduler/tasks.hpp"
#include "scheduler/transfers.hpp"
#include "scheduler/values.hpp"
#include "support/log.hpp"

namespace kernelcast::scheduler {
namespace {

wire::Welcome welcome_of(const State& state) {
  const Limits& limits = state.limits;
  return {limits.window_bytes, limits.max_task_bytes, state.storage->location(),
          limits.reconnect_timeout.count(), limits.temporary};
}

void announce_capacity(State& state) {
  for (const auto& [peer, client] : state.clients) {
    state.mail[peer].add(wire::Capacity{state.slots});
  }
}

void remove_client(State& state, Client& client) {
  const PeerId peer = client.peer;
  cancel_all_tasks(state, client);
  erase_all_values(state, client);
  while (!client.kernels.empty()) on_release(state, client, client.kernels.begin()->first);
  state.clients_by_id.erase(client.id);
  state.clients.erase(peer);
}

/// Moves it to `State::leaving`, with neither tasks nor kernels.
void retire(State& state, Worker& worker, const Charges& charges = {}) {
  forget_running_remnants(state, worker);
  for (List<Task>* tasks : {&worker.ahead, &worker.fetching, &worker.tasks}) {
    while (!tasks->empty()) requeue_task(state, tasks->back());
  }
  strike(state, charges);
  state.with_candidates.erase(worker.peer);
  if (worker.reserved_for != nullptr) end_reservation(*worker.reserved_for);
  unfile_worker(worker);
  state.slots -= worker.hello.slots;
  state.workers_by_peer.erase(static_cast<std::uint64_t>(worker.peer));
  state.leaving.insert(state.workers.extract(worker.peer));
  forget_holdings(state, worker);
  worker.kernels.clear();
}

void remove_worker(State& state, Worker& worker, Departure departure) {
  const PeerId peer = worker.peer;
  record_departure(state, worker, departure == Departure::lost && state.workers.contains(peer));
  const Charges charges = departure == Departure::lost ? charges_for(worker) : Charges();
  for (Value* value : values_at(worker)) forget_copy(state, *value, worker);
  if (state.workers.contains(peer)) retire(state, worker, charges);
  if (departure == Departure::lost) doubt_all_workers(state);
  forget_remnants(state, worker);
  state.workers_by_instance.erase(worker.hello.instance);
  state.probed.erase(peer);
  state.leaving.erase(peer);
  state.mail.erase(peer);
}

void check_hello(const wire::WorkerHello& hello) {
  if (hello.slots == 0 || hello.slots > wire::max_worker_slots) {
    throw LimitError(
        fmt::format("a worker has 1 to {} slots, not {}", wire::max_worker_slots, hello.slots));
  }
  if (std::ranges::any_of(hello.remnants, [&](const wire::Remnant& remnant) {
        return remnant.slots > hello.slots || remnant.size_bytes > wire::max_value_bytes;
      })) {
    throw FormatError("a worker has a remnant of an impossible size");
  }
}

/// The same process, on its earlier connection. Null if it has none.
Worker* former_self(State& state, const wire::WorkerHello& hello) {
  const auto found = state.workers_by_instance.find(hello.instance);
  return found == state.workers_by_instance.end() ? nullptr : found->second;
}

}  // namespace

void add_client(State& state, PeerId peer, const wire::ClientHello& hello) {
  if (const Client* former = find_client(state, hello.client)) {
    if (hello.generation <= former->generation) {
      throw FormatError("a client with that ID has a later connection");
    }
    remove_member(state, former->peer, Departure::announced);
  }
  Client& client = state.clients[peer];
  client.id = hello.client;
  client.peer = peer;
  client.host = hello.host;
  client.generation = hello.generation;
  client.resumed = hello.generation == 0;
  state.clients_by_id.emplace(hello.client, &client);
  auto& outbox = state.mail[peer];
  outbox.add(welcome_of(state));
  outbox.add(wire::Capacity{state.slots});
}

void add_worker(State& state, PeerId peer, const wire::WorkerHello& hello) {
  check_hello(hello);
  Worker* former = former_self(state, hello);
  if (former != nullptr && hello.generation <= former->hello.generation) {
    throw FormatError(fmt::format("worker {} has a later connection", hello.name));
  }
  log::info("worker {} {}, with {} slots", hello.name, former != nullptr ? "is back" : "joined",
            hello.slots);
  Worker& worker = state.workers[peer];
  state.workers_by_peer.emplace(static_cast<std::uint64_t>(peer), &worker);
  worker.peer = peer;
  worker.hello = hello;
  record_arrival(state, worker);
  const std::vector<wire::Remnant> remnants = std::exchange(worker.hello.remnants, {});
  state.slots += hello.slots;
  state.mail[peer].add(welcome_of(state));
  // Only now, and with no settling until the remnants are in, so that nothing is given up between.
  if (former != nullptr) remove_worker(state, *former, Departure::announced);
  if (hello.instance != 0) state.workers_by_instance.emplace(hello.instance, &worker);
  announce_capacity(state);
  send_definitions(state, worker);
  add_remnants(state, worker, remnants);
}

void on_drain(State& state, Worker& worker) {
  log::info("worker {} is leaving; {} of its tasks go back in the queue", worker.hello.name,
            worker.tasks.size());
  begin_hand_over(state, worker);
  retire(state, worker);
  announce_capacity(state);
}

void remove_member(State& state, PeerId peer, Departure departure) {
  if (const auto client = state.clients.find(peer); client != state.clients.end()) {
    remove_client(state, client->second);
  } else if (Worker* worker = find_holder(state, peer)) {
    const bool had_drained = state.leaving.contains(peer);
    log::info("worker {} left; {} of its tasks go back in the queue", worker->hello.name,
              worker->tasks.size());
    remove_worker(state, *worker, departure);
    if (!had_drained) announce_capacity(state);
  }
  settle(state);
  state.mail.erase(peer);
}

}  // namespace kernelcast::scheduler
