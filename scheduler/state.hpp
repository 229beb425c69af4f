// All that the scheduler knows: clients, workers, kernels and unfinished tasks.
#pragma once

#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "scheduler/publication.hpp"
#include "support/id_table.hpp"
#include "support/time.hpp"
#include "wire/envelope.hpp"
#include "wire/limits.hpp"
#include "wire/peer.hpp"

namespace kernelcast::scheduler {

using wire::ClientId;
using wire::KernelRef;
using wire::PeerId;
using wire::TaskId;

struct Client;
struct Kernel;
struct Lane;
struct Worker;

using Hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;
template <class T>
using List = boost::intrusive::list<T>;

/// In its lane's list while it waits, and in its worker's once it has one. Millions may wait, so it
/// is kept small.
struct Task : Hook {
  TaskId id = 0;
  Lane* lane = nullptr;
  Worker* worker = nullptr;
  Bytes arguments;
  Time arrived;
  float queued_s = 0;
  float compile_s = 0;
  std::uint32_t cost_ns = 0;  ///< What it adds to its worker's load.
  std::uint32_t rows = 0;
  std::uint16_t attempt = 0;
  std::uint16_t crashes = 0;
};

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
  };

  wire::Identity identity;  ///< As it was first offered.
  bool labels_conflict = false;
  Bytes body;                 ///< Empty until it is uploaded.
  std::vector<Offer> offers;  ///< That wait for the upload. The first was asked for it.

  std::size_t holds = 0;  ///< Clients' references, lanes and published names.
  std::size_t lanes = 0;
  std::optional<std::list<Unheld>::iterator> unheld_place;
  std::optional<std::list<Kernel*>::iterator> resident_place;
  KernelRef ref{};              ///< The workers' number for it, while it is resident.
  std::size_t holdings = 0;     ///< Workers that it was sent to.
  bool ran_while_held = false;  ///< It has had a task since nobody last held it.
  bool had_threads = false;     ///< Some task of it has asked for more than one slot.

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

/// One client's tasks of one kernel with the same options. It lasts while any is unfinished.
struct Lane {
  using Key = std::pair<const Kernel*, wire::RunOptions>;
  /// Higher priorities first, then whichever lane has the oldest task.
  using Rank = std::pair<std::int64_t, TaskId>;

  Client* client = nullptr;
  Kernel* kernel = nullptr;
  wire::RunOptions options;
  List<Task> waiting;
  std::size_t unfinished = 0;
  std::optional<Rank> rank;  ///< Its key among the client's ready lanes, while tasks wait.
  /// The one worker that lets its slots empty for this lane's next task, which needs several.
  Worker* reserved = nullptr;
};

struct Client : Hook {
  ClientId id{};
  PeerId peer{};
  std::unordered_map<KernelRef, Kernel*> kernels;
  IdTable<Task> tasks;
  std::map<Lane::Key, Lane> lanes;
  std::map<Lane::Rank, Lane*> ready_lanes;
  std::size_t window_used_bytes = 0;
  std::uint64_t load_ns = 0;  ///< Of its tasks at workers. The client with the least goes next.
  bool congested = false;
};

/// Where one kernel stands at one worker.
struct Holding {
  wire::KernelState state = wire::KernelState::received;
  Time sent;
  Time settled;  ///< When it became ready, or was refused.
  std::string reason;

  [[nodiscard]] bool refused() const {
    return state == wire::KernelState::declined || state == wire::KernelState::interrupted;
  }
};

struct Worker : Hook {
  PeerId peer{};
  wire::WorkerHello hello;
  wire::WorkerCounts counts;
  std::uint64_t tasks_done = 0;
  std::unordered_map<KernelRef, Holding> kernels;
  List<Task> tasks;
  std::uint64_t slots_asked = 0;  ///< By its tasks, queued ones too.
  std::uint64_t load_ns = 0;
  /// It handed tasks back, so those it runs are longer than expected. It gets no queue until one
  /// of them ends.
  bool stalled = false;
  Lane* reserved_for = nullptr;
  List<Worker>* filed_in = nullptr;  ///< `State::idle`, `State::roomy` or neither.

  [[nodiscard]] std::uint64_t idle_slots() const {
    return slots_asked < hello.slots ? hello.slots - slots_asked : 0;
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
};

struct State {
  Limits limits;
  Time now;

  std::unordered_map<PeerId, Client> clients;
  std::unordered_map<ClientId, Client*> clients_by_id;
  std::map<PeerId, Worker> workers;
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
  std::uint64_t tasks_waiting = 0;
  std::uint64_t tasks_done = 0;
  std::uint64_t tasks_failed = 0;

  /// Messages that the shell has yet to send.
  std::map<PeerId, wire::Outbox> mail;
};

}  // namespace kernelcast::scheduler
