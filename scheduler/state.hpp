// All that the scheduler knows: clients, workers, kernels, unfinished tasks and values.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "scheduler/publication.hpp"
#include "scheduler/value_state.hpp"
#include "support/id_table.hpp"
#include "support/time.hpp"
#include "wire/envelope.hpp"
#include "wire/limits.hpp"
#include "wire/peer.hpp"

namespace kernelcast::scheduler {

using wire::KernelRef;

struct Lane;

/// Millions may wait, so it is kept small.
struct Task : Hook {
  enum class Stage : std::uint8_t {
    blocked,   ///< An input isn't ready.
    hashing,   ///< It is memoized, and waits for an input's digest.
    flying,    ///< It is memoized, and waits for the disk or for an identical task.
    queued,    ///< In its lane's `waiting`.
    ahead,     ///< In its worker's `ahead`.
    fetching,  ///< In its worker's `fetching`.
    assigned,  ///< In its worker's `tasks`.
  };

  TaskId id = 0;
  Lane* lane = nullptr;
  Worker* worker = nullptr;
  Bytes arguments;
  std::unique_ptr<Links> links;
  Value* result = nullptr;  ///< Only once another task names it, or it turns out large.
  std::int64_t order = 0;   ///< The lowest goes first: its ID, or below zero once it is promoted.
  Time arrived;
  float queued_s = 0;
  float compile_s = 0;
  std::uint32_t cost_ns = 0;  ///< What it adds to its worker's load.
  std::uint32_t rows = 0;
  std::uint16_t attempt = 0;
  std::uint16_t crashes = 0;
  Stage stage = Stage::blocked;

  [[nodiscard]] std::span<const Input> inputs() const {
    return links ? std::span<const Input>(links->inputs) : std::span<const Input>();
  }
  [[nodiscard]] Memo* memo() const { return links ? links->memo.get() : nullptr; }
  [[nodiscard]] bool is_redo() const { return links && links->redo; }
  [[nodiscard]] bool is_claimed() const { return links && links->claimed; }
};

/// Makes them if need be.
inline Links& links_of(Task& task) {
  if (!task.links) task.links = std::make_unique<Links>();
  return *task.links;
}

struct Unheld {
  Kernel* kernel;
  Time since;
  std::size_t size_bytes;
};

struct Kernel {
  struct Offer {
    PeerId client;
    KernelRef ref;
    wire::RequestId request;
    bool asked = false;
  };

  wire::Identity identity;  ///< As it was first offered.
  bool labels_conflict = false;
  Bytes body;                 ///< Empty until it is uploaded.
  std::vector<Offer> offers;  ///< That wait for the upload. Those asked for it come first.

  std::size_t holds = 0;  ///< Clients' references, lanes and published names.
  std::size_t lanes = 0;
  std::optional<std::list<Unheld>::iterator> unheld_place;
  std::optional<std::list<Kernel*>::iterator> resident_place;
  KernelRef ref{};              ///< The workers' number for it, while it is resident.
  std::size_t holdings = 0;     ///< Workers that it was sent to.
  bool ran_while_held = false;  ///< It has had a task since nobody last held it.
  bool had_threads = false;     ///< Some task of it has asked for more than one slot.

  bool stores_results = false;  ///< Its latest result was large.
  /// The different ones among the workers that have it ready. Empty when it must be worked out.
  std::optional<std::vector<Digest>> libraries;

  /// Workers that may need a word once tasks wait: to hurry, or to try again.
  std::vector<PeerId> to_remind;
  std::size_t refusals = 0;  ///< Workers that declined it or were interrupted.
  std::size_t ready_lanes = 0;

  Estimate call_time;
  Estimate row_time;
  /// Of whole calls that broadcast, which may each be millions of plain ones.
  Estimate broadcast_time;
  std::uint64_t uploads = 0;
  std::uint64_t tasks_done = 0;
};

/// Where a task that can run had best do so.
struct Home {
  enum class Kind : std::uint8_t {
    anywhere,
    depot,  ///< `peer` has most of its large inputs. That is a worker, or `own_depot`.
    memo,   ///< Nowhere yet: its result may be memoized.
  };

  Kind kind = Kind::anywhere;
  PeerId peer{};
  auto operator<=>(const Home&) const = default;
};

/// One client's tasks of one kernel with the same options and home. It lasts while any is
/// unfinished.
struct Lane {
  using Key = std::tuple<const Kernel*, wire::RunOptions, Home>;
  /// Higher priorities first, then by the order and the ID of each lane's first task.
  using Rank = std::tuple<std::int64_t, std::int64_t, TaskId>;

  Client* client = nullptr;
  Kernel* kernel = nullptr;
  wire::RunOptions options;
  Home home;
  List<Task> waiting;
  Time waiting_since;  ///< When `waiting` was last empty.
  std::size_t unfinished = 0;
  std::optional<Rank> rank;  ///< Its key among the client's ready lanes, while tasks wait.
  /// The one worker that lets its slots empty for this lane's next task, which can't be queued.
  Worker* reserved = nullptr;
};

struct Client : Hook {
  ClientId id{};
  PeerId peer{};
  std::unordered_map<KernelRef, Kernel*> kernels;
  std::string host;
  std::uint32_t generation = 0;
  bool resumed = true;  ///< It has sent all that it still wants from an earlier connection.
  IdTable<Task> tasks;
  std::unordered_map<TaskId, Value> values;
  std::set<TaskId> early_pushes;  ///< On the shelf, ahead of their Put.
  std::set<TaskId> stray_pushes;  ///< No longer wanted, but they may yet come.
  std::size_t recalls = 0;        ///< Flights that it began, and that are `recalling`.
  std::map<Lane::Key, Lane> lanes;
  std::map<Lane::Rank, Lane*> ready_lanes;
  std::size_t window_used_bytes = 0;
  std::uint64_t load_ns = 0;  ///< Of its tasks at workers. The client with the least goes next.
  /// How long others have waited behind a long task of it, less what they have run since.
  std::uint64_t debt_ns = 0;
  bool congested = false;
  bool moved = false;            ///< A task of it has ended since delays were last looked for.
  std::int64_t still_looks = 0;  ///< Such looks in a row at which none had.
  /// The delays that it has been told of since it last had no tasks: by kernel ID and cause.
  std::set<std::pair<Digest, std::uint8_t>> told_delays;
};

/// Where one kernel stands at one worker.
struct Holding {
  wire::KernelState state = wire::KernelState::received;
  Time sent;
  Time settled;  ///< When it became ready, or was refused.
  std::string reason;
  Digest libraries;

  [[nodiscard]] bool refused() const { return state >= wire::KernelState::declined; }
};

struct Worker : Hook {
  PeerId peer{};
  wire::WorkerHello hello;
  wire::WorkerCounts counts;
  std::uint64_t tasks_done = 0;
  std::unordered_map<KernelRef, Holding> kernels;
  List<Task> tasks;
  /// Tasks that it holds without a slot: until large inputs come, or until it has made their
  /// inputs.
  List<Task> fetching;
  List<Task> ahead;
  std::uint64_t ahead_ns = 0;
  std::deque<ValueId> candidates;     ///< Tasks that may be fit to join `ahead`.
  std::unordered_set<Value*> values;  ///< Those with a Copy for it.
  Source source;
  wire::DepotCounts depot;
  std::uint64_t slots_asked = 0;  ///< By its tasks, queued ones too, and by its remnants.
  std::uint64_t load_ns = 0;
  /// It handed tasks back, so those it runs are longer than expected. It gets no queue until one
  /// of them ends.
  bool stalled = false;
  Lane* reserved_for = nullptr;
  Task* trial = nullptr;  ///< The suspect that has it to itself.

  /// What it is sent tasks as. It moves on once a task has been taken back, whose report may still
  /// come, even if that task's client has since reconnected and sent it anew.
  std::uint16_t attempt = 0;
  bool attempt_is_spent = true;
  /// Results of such reports, which can't be freed while a later attempt is there.
  std::set<ValueId> leftovers;

  wire::RequestId last_probe = 0;
  wire::RequestId awaited_probe = 0;  ///< Whose answer will show that it is alive, or 0.
  std::uint64_t alive_in_round = 0;
  /// Transfers that were called off: until that probe is answered, a Moved is about the old one.
  std::map<ValueId, wire::RequestId> fences;
  bool dismissed = false;            ///< It has drained, and was told Goodbye.
  List<Worker>* filed_in = nullptr;  ///< `State::idle`, `State::roomy` or neither.

  [[nodiscard]] std::uint64_t idle_slots() const {
    return slots_asked < hello.slots && trial == nullptr ? hello.slots - slots_asked : 0;
  }
  /// Null if it wasn't sent the kernel.
  [[nodiscard]] const Holding* holding_of(const Kernel& kernel) const {
    const auto found = kernels.find(kernel.ref);
    return found == kernels.end() ? nullptr : &found->second;
  }
};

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
  std::map<std::string, Kernel> kernels;  ///< By ID, in hex.
  std::map<std::string, Publication> published;
  std::list<Unheld> unheld;  ///< The oldest first.
  std::size_t unheld_bytes = 0;
  std::list<Kernel*> resident;  ///< Those sent to workers, the least recently used first.
  std::unordered_map<KernelRef, Kernel*> kernels_by_ref;  ///< The same.
  std::uint32_t last_ref = 0;

  List<Client> ready_clients;  ///< Those with waiting tasks.
  List<Worker> idle;           ///< Workers with an idle slot.
  List<Worker> roomy;          ///< The others whose queues have room.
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
  std::map<ValueId, Remnant> remnants;
  std::optional<Time> remnants_due;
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

  /// Messages that the shell has yet to send.
  std::map<PeerId, wire::Outbox> mail;
};

// Each of these gives null for what has gone.

inline Client* find_client(State& state, ClientId id) {
  const auto found = state.clients_by_id.find(id);
  return found == state.clients_by_id.end() ? nullptr : found->second;
}

inline Worker* find_worker(State& state, PeerId peer) {
  const auto found = state.workers.find(peer);
  return found == state.workers.end() ? nullptr : &found->second;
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
