// What the worker's state machine asks of the world. The shell does it; tests pretend to.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/blob.hpp"
#include "worker/batch.hpp"

namespace kernelcast::worker {

using SlotIndex = std::uint32_t;

/// Builds under way at once: one that compiles, and others that wait for other processes.
constexpr std::size_t max_builds = 8;

/// Where large values are. No call waits, and none calls back into the state machine.
class Storage {
 public:
  /// Tells one fetch of a value from another.
  using Ticket = std::uint64_t;

  virtual void keep(ValueId value, store::Blob blob) = 0;
  /// Also ends any fetch or push of it.
  virtual void drop(ValueId value) = 0;
  /// Is answered by `on_fetched`.
  virtual void fetch(const wire::Fetch& order, Ticket ticket) = 0;
  /// Is answered by `on_push_failed`, or not at all.
  virtual void push(ValueId value, const wire::Location& scheduler) = 0;
  /// Is answered by `on_hashed`.
  virtual void hash(ValueId value) = 0;
  /// Whether it is over its limit, and is spilling.
  virtual bool crowded() = 0;
  virtual wire::DepotCounts counts() = 0;

 protected:
  ~Storage() = default;
};

/// No call waits, and none calls back into the state machine. Here and in Runners, kernels go by
/// the worker's own numbers, which outlast a connection.
class Compilers {
 public:
  /// Is answered by `on_cache_hit` or `on_cache_miss`.
  virtual void look_up(const wire::Define& definition) = 0;
  /// Is answered by `on_built`, `on_build_failed` or `on_unsuited`, perhaps after
  /// `on_build_waiting`.
  virtual void build(const wire::Define& definition) = 0;
  /// Lets go of the code that either of those found.
  virtual void drop(KernelRef kernel) = 0;

 protected:
  ~Compilers() = default;
};

/// No call waits, and none calls back into the state machine. A runner takes one batch at a time,
/// and what it did with that batch can be asked until its next, even once it has died.
class Runners {
 public:
  struct Result {
    wire::Outcome outcome = wire::Outcome::value;
    ByteSpan payload;  ///< Valid until the next call.
    float run_s = 0;
    std::string output;  ///< What it printed.
    store::Blob blob;    ///< If it is `stored`.
    /// It didn't run, since a task that it follows gave no small value.
    bool skipped = false;
  };

  /// Is answered by `on_runner_idle` or `on_runner_died`.
  virtual void start(SlotIndex slot, const Batch& batch) = 0;
  /// Keeps the runner from starting more of its batch than it has, or than the first task. Returns
  /// how many tasks that leaves it.
  virtual std::size_t seal(SlotIndex slot) = 0;
  /// How many tasks of the batch it has started.
  virtual std::size_t started(SlotIndex slot) = 0;
  /// When it began the task that it is on, if that has a timeout.
  virtual std::optional<Time> running_since(SlotIndex slot) = 0;
  /// Empty if that task of the batch hasn't finished. Its output is given only once.
  virtual std::optional<Result> result(SlotIndex slot, std::size_t index) = 0;
  /// What a dead runner's last task printed, once the results before it have been taken.
  virtual std::string last_output(SlotIndex slot) = 0;
  /// Is answered by `on_runner_died`, and by `on_runner_idle` once a new runner is up.
  virtual void kill(SlotIndex slot) = 0;
  /// Nobody holds the kernel, so the memory that it has taken in runners may be won back.
  virtual void let_go(KernelRef kernel) = 0;

 protected:
  ~Runners() = default;
};

}  // namespace kernelcast::worker
