// All that the scheduler knows: clients, workers, kernels and unfinished tasks.
#pragma once

#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/intrusive/list.hpp>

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

struct Kernel {
  struct Request {
    PeerId client;
    wire::RequestId request;
  };

  KernelRef ref{};
  Digest id;
  std::string name;
  Bytes labels;
  std::uint64_t names_checksum = 0;
  bool labels_conflict = false;
  Bytes body;                   ///< Empty until it is uploaded.
  std::vector<Request> offers;  ///< That wait for the upload. The first was asked for it.

  /// Workers that may need a word once tasks wait: to hurry, or to try again.
  std::vector<PeerId> to_remind;
  std::size_t refusals = 0;  ///< Workers that declined it or were interrupted.
  std::size_t ready_lanes = 0;

  Estimate call_time;
  Estimate row_time;
  std::uint64_t uploads = 0;
  std::uint64_t tasks_done = 0;
};

/// One client's tasks of one kernel with the same options. It lasts while any is unfinished.
struct Lane {
  using Key = std::pair<KernelRef, wire::RunOptions>;
  /// Higher priorities first, then whichever lane has the oldest task.
  using Rank = std::pair<std::int64_t, TaskId>;

  Client* client = nullptr;
  Kernel* kernel = nullptr;
  wire::RunOptions options;
  List<Task> waiting;
  std::size_t unfinished = 0;
  std::optional<Rank> rank;  ///< Its key among the client's ready lanes, while tasks wait.
};

struct Client : Hook {
  ClientId id{};
  PeerId peer{};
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
  std::uint64_t load_ns = 0;
  /// It handed tasks back, so those it runs are longer than expected. It gets no queue until one
  /// of them ends.
  bool stalled = false;
  List<Worker>* filed_in = nullptr;  ///< `State::idle`, `State::roomy` or neither.
};

struct Limits {
  std::size_t window_bytes = wire::default_window_bytes;
  std::size_t max_task_bytes = wire::max_task_bytes;
};

struct State {
  Limits limits;
  Time now;

  std::unordered_map<PeerId, Client> clients;
  std::unordered_map<ClientId, Client*> clients_by_id;
  std::map<PeerId, Worker> workers;
  std::map<std::string, Kernel> kernels;  ///< By ID, in hex.
  std::unordered_map<KernelRef, Kernel*> kernels_by_ref;
  std::uint32_t kernels_seen = 0;

  List<Client> ready_clients;  ///< Those with waiting tasks.
  List<Worker> idle;           ///< Workers with fewer tasks than slots.
  List<Worker> roomy;          ///< The others whose queues have room.
  std::uint64_t slots = 0;
  std::uint64_t tasks_waiting = 0;
  std::uint64_t tasks_done = 0;
  std::uint64_t tasks_failed = 0;

  /// Messages that the shell has yet to send.
  std::map<PeerId, wire::Outbox> mail;
};

}  // namespace kernelcast::scheduler
