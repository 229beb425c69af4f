// What the client's state machine records of one task, map or put, and where it leaves the outcome.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "client/map_plan.hpp"
#include "client/printed.hpp"
#include "client/stacking.hpp"
#include "support/time.hpp"
#include "wire/messages.hpp"

namespace kernelcast::detail {

class Completions;
class RemoteKernel;
struct Ticket;

/// An input that another ticket's outcome fills.
struct Need {
  Ticket* source = nullptr;
  std::uint32_t input = 0;
  Stacking stacking{};  ///< If the source is a map.
};

/// Until `done` it belongs to the state machine. From then on its outcome never changes, and any
/// thread may read it. There is one for every future, so what is rare is kept behind pointers.
struct Ticket {
  struct Map {
    MapPlan plan;
    wire::RunOptions options;
    /// Their sources may move, and are found by the first of the ticket's `inputs`.
    std::vector<Need> needs;
    std::size_t unfinished_needs = 0;
    Buffer references;  ///< That every piece has.
    std::unordered_set<wire::TaskId> tasks;
    bool starved = false;  ///< It waits for room in the window.
    std::atomic<std::int64_t> rows_done = 0;
  };

  struct Watcher {
    std::weak_ptr<Completions> completions;
    std::uint64_t tag = 0;
    bool fetched = false;  ///< It is told only once a stored result is here.
  };

  /// A large value on the cluster. Until `settled` it belongs to the state machine.
  struct Stored {
    Fetched fetched;
    std::optional<Failure> lost;
    std::vector<Watcher> watchers;
    std::optional<Time> asked;
    float fetch_s = 0;
    std::atomic<bool> settled = false;
  };

  /// Whether it is done, and has nothing left to fetch.
  [[nodiscard]] bool is_here() const {
    return done.load(std::memory_order_acquire) &&
           (!stored || stored->settled.load(std::memory_order_acquire));
  }
  /// The packed results of a task that succeeded, once they are here.
  [[nodiscard]] ByteSpan payload() const {
    if (stored) return stored->fetched.content.span();
    return long_payload ? long_payload->span() : ByteSpan(short_payload).first(short_bytes);
  }
  void keep_payload(ByteSpan bytes);
  /// Once it is done: what would fail a task that needs it, in the words of the kernel to blame.
  [[nodiscard]] std::optional<Failure> cause() const;
  /// Gives what other tasks may need of it to a new ticket, since its future is going.
  std::unique_ptr<Ticket> bequeath();

  const RemoteKernel* kernel = nullptr;  ///< Null for a put.
  wire::TaskId task = 0;
  alignas(16) std::array<std::byte, 32> short_payload{};
  std::unique_ptr<Buffer> long_payload;
  std::unique_ptr<Stored> stored;
  std::unique_ptr<Failure> failure;
  std::shared_ptr<Map> map;
  std::unique_ptr<Printed> printed;
  std::unique_ptr<std::vector<Watcher>> watchers;
  /// The values that it keeps alive until it ends.
  std::unique_ptr<std::vector<wire::TaskId>> inputs;

  const std::string* worker = nullptr;
  float submit_s = 0;
  float queued_s = 0;
  float compile_s = 0;
  float transfer_s = 0;
  float run_s = 0;
  std::uint8_t short_bytes = 0;
  bool broadcasts = false;  ///< Its arguments are packed for `wire::broadcast_rows`.
  bool memoized = false;
  bool inherited = false;  ///< Its failure is an input's, and names that kernel already.
  bool awaited = false;    ///< Some thread has slept on it.
  bool wanted = false;     ///< If its result is stored, that is to be fetched.
  /// The state machine must hear of its end, even if it is done.
  std::atomic<bool> tracked = false;
  std::atomic<bool> done = false;
};

/// One of `MapResults::failures`, with its row in the message.
Failure in_row(std::int64_t row, Failure failure);

}  // namespace kernelcast::detail
