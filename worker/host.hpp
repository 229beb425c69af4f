// What the worker's state machine asks of the world. The shell does it; tests pretend to.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "support/time.hpp"
#include "wire/messages.hpp"

namespace kernelcast::worker {

using wire::KernelRef;
using SlotIndex = std::uint32_t;

constexpr std::size_t max_batch_tasks = 1024;
/// Each kernel that is new to a runner takes a message, and its socket holds only so many.
constexpr std::size_t max_batch_kernels = 32;

/// Builds under way at once: one that compiles, and others that wait for other processes.
constexpr std::size_t max_builds = 8;

struct Task {
  wire::ClientId client{};
  wire::TaskId id = 0;
  KernelRef kernel{};
  std::uint32_t rows = 0;
  std::uint32_t threads = 1;
  std::uint16_t attempt = 0;
  bool cancelled = false;
  std::uint64_t cost_ns = 0;
  double timeout_s = 0;
  Time arrived;
  Bytes arguments;
};

/// No call waits, and none calls back into the state machine.
class Compilers {
 public:
  /// Is answered by `on_cache_hit` or `on_cache_miss`.
  virtual void look_up(const wire::Define& definition) = 0;
  /// Is answered by `on_built` or `on_build_failed`, perhaps after `on_build_waiting`.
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
  };

  /// Is answered by `on_runner_idle` or `on_runner_died`.
  virtual void start(SlotIndex slot, std::span<const Task> batch) = 0;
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
