// All that the scheduler knows, and how to find things in it.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "scheduler/member_state.hpp"
#include "scheduler/publication.hpp"
#include "wire/envelope.hpp"
#include "wire/limits.hpp"

namespace kernelcast::scheduler {

/// The load that a worker holds for each slot: enough to hide a round trip, and little enough that
/// another client's task doesn't wait long behind it.
constexpr std::uint64_t horizon_ns = 4'000'000;

struct Limits {
  std::size_t window_bytes = wire::default_window_bytes;
  std::size_t max_task_bytes = wire::max_task_bytes;
  /// The kernels that workers keep ready, unless more than that have tasks at once.
  std::size_t resident_kernels = 1024;
  /// How many kernels that nobody holds are kept, and for how long.
  std::size_t unheld_kernels = 128;
  std::size_t unheld_bytes = 256 * wire::mebibyte;
  std::chrono::minutes unheld_time{10};
  /// For the Welcome.
  std::chrono::duration<double> reconnect_timeout = wire::default_reconnect_timeout;
  bool temporary = false;
};

struct State {
  Limits limits;
  Storage* storage = nullptr;
  Time now;

  std::unordered_map<PeerId, Client> clients;
  std::unordered_map<ClientId, Client*> clients_by_id;
  std::map<PeerId, Worker> workers;
  std::map<PeerId, Worker>
      leaving;  ///< Those that drain. They have values, but no tasks or kernels.
  IdTable<Worker*> workers_by_peer;  ///< Of `workers`, whose tree is slow to search.
  std::unordered_map<std::uint64_t, Worker*> workers_by_instance;  ///< Of both.
  std::map<std::string, Kernel> kernels;                           ///< By ID, in hex.
  std::map<std::string, Publication> published;
  std::list<Unheld> unheld;  ///< The oldest first.
  std::size_t unheld_bytes = 0;
  std::list<Kernel*> resident;  ///< Those sent to workers, the least recently used first.
  std::unordered_map<KernelRef, Kernel*> kernels_by_ref;  ///< The same.
  std::uint32_t last_ref = 0;

  List<Client> ready_clients;  ///< Those with waiting tasks.
  List<Worker> idle;           ///< Workers with an idle slot.
  List<Worker> roomy;          ///< The others whose queues have room.
  /// A queue takes so many horizons of work for each slot, as a task that is sent now adds only
  /// that fraction of its time to loads. So a task that fills a slot weighs the same at any depth.
  std::uint64_t depth = 1;
  PeerId last_brisk{};  ///< The worker that was last looked at for a task beyond its room.
  std::uint64_t slots = 0;
  std::uint64_t tasks_waiting = 0;  ///< In lanes.
  std::uint64_t tasks_done = 0;
  std::uint64_t tasks_failed = 0;
  std::uint64_t tasks_memoized = 0;

  std::int64_t last_promotion = 0;
  std::set<PeerId> with_candidates;
  /// When a task will have waited so long for its home that an idle worker should take it.
  std::optional<Time> wake_time;
  std::optional<Time> delays_due;  ///< When to look for delays next.
  bool left_to_home = false;  ///< In this round of dispatch, an idle worker passed a task over.
  Source source;              ///< The scheduler's own depot.
  std::map<Digest, Flight> flights;
  std::size_t memo_lanes = 0;
  std::optional<Time> flights_due;  ///< When to look for flights that a congested client holds up.

  /// Moves on with each dispatch and each lost worker, and so outdates every sign of life.
  std::uint64_t round = 1;
  std::set<PeerId> probed;  ///< Workers whose `awaited_probe` may be set.
  std::map<ValueId, Remnant> remnants;
  std::deque<std::pair<Time, PeerId>> remnants_due;       ///< When to drop each worker's.
  std::deque<std::pair<Time, ValueId>> early_pushes_due;  ///< When to stop waiting for each Put.
  std::deque<Orphan> orphans;                             ///< The oldest first.
  std::map<Digest, Time> uploads_due;  ///< When to ask another client for each of these kernels.

  /// What an event has touched, and `settle` has yet to look at. These take the place of
  /// recursion, which a deep graph would overflow.
  std::deque<ValueId> touched_values;
  std::vector<Digest> touched_flights;
  std::vector<PeerId> touched_sources;
  std::vector<std::pair<PeerId, ValueId>> touched_leftovers;
  std::vector<Kernel*> needed_kernels;

  History history;

  /// Messages that the shell has yet to send.
  std::map<PeerId, wire::Outbox> mail;
};

// Each of these gives null for what has gone.

inline Client* find_client(State& state, ClientId id) {
  const auto found = state.clients_by_id.find(id);
  return found == state.clients_by_id.end() ? nullptr : found->second;
}

inline Worker* find_worker(State& state, PeerId peer) {
  Worker* const* found = state.workers_by_peer.find(static_cast<std::uint64_t>(peer));
  return found == nullptr ? nullptr : *found;
}

/// Finds one that is leaving too.
inline Worker* find_holder(State& state, PeerId peer) {
  if (Worker* worker = find_worker(state, peer)) return worker;
  const auto found = state.leaving.find(peer);
  return found == state.leaving.end() ? nullptr : &found->second;
}

inline Value* find_value(Client& client, TaskId id) {
  const auto found = client.values.find(id);
  return found == client.values.end() ? nullptr : &found->second;
}

inline Value* find_value(State& state, ValueId id) {
  Client* client = find_client(state, id.client);
  return client == nullptr ? nullptr : find_value(*client, id.task);
}

/// Of a Copy.
inline Worker& holder_at(State& state, PeerId peer) {
  Worker* worker = find_worker(state, peer);
  return worker != nullptr ? *worker : state.leaving.at(peer);
}

/// Adds it as lost if it is unknown.
inline Value& value_named(Client& client, TaskId id) {
  Value& value = client.values[id];
  value.client = &client;
  value.id = id;
  return value;
}

inline ValueId id_of(const Value& value) { return {value.client->id, value.id}; }

inline void touch(State& state, const Value& value) {
  state.touched_values.push_back(id_of(value));
}

}  // namespace kernelcast::scheduler
