// Tasks as the worker keeps them, and the batches in which runners get them.
#pragma once

#include <cstdint>
#include <vector>

#include "support/time.hpp"
#include "wire/messages.hpp"

namespace kernelcast::worker {

using wire::KernelRef;
using wire::ValueId;

constexpr std::size_t max_batch_tasks = 1024;
/// Each kernel that is new to a runner takes a message, and its socket holds only so many.
constexpr std::size_t max_batch_kernels = 32;
/// Each large value is a descriptor in flight, and a user may have only so many. A lone task may
/// name more.
constexpr std::size_t max_batch_blobs = 32;

struct ValueIdHash {
  std::size_t operator()(const ValueId& value) const noexcept {
    return static_cast<std::uint64_t>(value.client) + value.task;
  }
};

struct Task {
  wire::ClientId client{};
  wire::TaskId id = 0;
  KernelRef kernel{};
  std::uint32_t rows = 0;
  std::uint32_t threads = 1;
  std::int32_t priority = 0;
  std::uint16_t attempt = 0;
  bool cancelled = false;
  bool suspect = false;  ///< Of having ended a worker or a runner, so it is never batched.
  bool remnant = false;  ///< It came over an earlier connection, so its inputs may be gone.
  bool feeds = false;    ///< A later task of its batch needs its result.
  bool follows = false;  ///< It needs the result of an earlier task of its batch.
  std::uint64_t cost_ns = 0;
  double timeout_s = 0;
  Time arrived;
  Time due;  ///< When it should get a slot, going by the queue that it joined.
  Bytes arguments;
  /// In the envelope that `arguments` keeps alive.
  std::span<const wire::Reference> references;

  [[nodiscard]] bool shares_batch() const { return threads == 1 && !suspect; }
  [[nodiscard]] ValueId result() const { return {client, id}; }
  [[nodiscard]] ValueId named_by(const wire::Reference& reference) const {
    return {client, reference.task};
  }
};

enum class Place : std::uint8_t {
  memory,  ///< It is small, and the state machine has it.
  shelf,
  batch,  ///< An earlier task of the same batch will make it.
};

/// A value that tasks of a batch name.
struct Input {
  ValueId name;
  Place place = Place::memory;
  Bytes content;            ///< If it is in `memory`.
  std::uint32_t maker = 0;  ///< If it is in the `batch`: that task's place there.
};

struct Batch {
  std::vector<Task> tasks;
  std::vector<Input> inputs;  ///< Each once, however many tasks name it.
  /// For each reference of each task in turn, its place in `inputs`.
  std::vector<std::uint32_t> uses;

  void clear() {
    tasks.clear();
    inputs.clear();
    uses.clear();
  }
};

}  // namespace kernelcast::worker
