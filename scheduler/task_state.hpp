// What the scheduler knows of unfinished tasks, and the lanes in which they wait.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <tuple>

#include "scheduler/value_state.hpp"

namespace kernelcast::scheduler {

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

}  // namespace kernelcast::scheduler
