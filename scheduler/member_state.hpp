// What the scheduler knows of its clients and workers.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "scheduler/kernel_state.hpp"
#include "scheduler/task_state.hpp"
#include "support/id_table.hpp"

namespace kernelcast::scheduler {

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
  bool gives_priorities = false;
  bool moved = false;            ///< A task of it has ended since delays were last looked for.
  std::int64_t still_looks = 0;  ///< Such looks in a row at which none had.
  /// The delays that it has been told of since it last had no tasks: by kernel ID and cause.
  std::set<std::pair<Digest, std::uint8_t>> told_delays;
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
  std::set<ValueId> remnants;         ///< Its own among `State::remnants`.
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
  bool retiring = false;             ///< It gets no more tasks, and will drain.
  bool dismissed = false;            ///< It has drained, and was told Goodbye.
  List<Worker>* filed_in = nullptr;  ///< `State::idle`, `State::roomy` or neither.
  WorkerRecord record;

  [[nodiscard]] std::uint64_t idle_slots() const {
    return slots_asked < hello.slots && trial == nullptr ? hello.slots - slots_asked : 0;
  }
  [[nodiscard]] std::uint32_t busy_slots() const {
    return static_cast<std::uint32_t>(std::min<std::uint64_t>(slots_asked, hello.slots));
  }
  [[nodiscard]] std::size_t running_tasks() const {
    return std::min<std::size_t>(tasks.size(), hello.slots);
  }
  [[nodiscard]] std::size_t held_tasks() const {
    return tasks.size() + fetching.size() + ahead.size();
  }
  /// Null if it wasn't sent the kernel.
  [[nodiscard]] const Holding* holding_of(const Kernel& kernel) const {
    const auto found = kernels.find(kernel.ref);
    return found == kernels.end() ? nullptr : &found->second;
  }
};

}  // namespace kernelcast::scheduler
