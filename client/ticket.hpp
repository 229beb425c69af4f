// What the client's state machine records of one task or map, and where it leaves the outcome.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "client/map_plan.hpp"
#include "client/printed.hpp"
#include "wire/messages.hpp"

namespace kernelcast::detail {

class Completions;
class RemoteKernel;

/// Until `done` it belongs to the state machine. From then on it never changes, and any thread may
/// read it. There is one for every future, so what is rare is kept behind pointers.
struct Ticket {
  struct Map {
    MapPlan plan;
    wire::RunOptions options;
    std::unordered_set<wire::TaskId> tasks;
    bool starved = false;  ///< It waits for room in the window.
    std::atomic<std::int64_t> rows_done = 0;
  };

  struct Watcher {
    std::weak_ptr<Completions> completions;
    std::uint64_t tag = 0;
  };

  /// The packed results of a task that succeeded.
  [[nodiscard]] ByteSpan payload() const {
    return large_payload ? large_payload->span() : ByteSpan(small_payload).first(small_bytes);
  }

  const RemoteKernel* kernel = nullptr;
  wire::TaskId task = 0;
  alignas(16) std::array<std::byte, 32> small_payload{};
  std::shared_ptr<Buffer> large_payload;
  std::unique_ptr<Failure> failure;
  std::shared_ptr<Map> map;
  std::unique_ptr<Printed> printed;
  std::unique_ptr<std::vector<Watcher>> watchers;

  const std::string* worker = nullptr;
  float submit_s = 0;
  float queued_s = 0;
  float compile_s = 0;
  float transfer_s = 0;
  float run_s = 0;
  std::uint8_t small_bytes = 0;
  bool broadcasts = false;  ///< Its arguments are packed for `wire::broadcast_rows`.
  bool awaited = false;     ///< Some thread has slept on it.
  std::atomic<bool> done = false;
};

}  // namespace kernelcast::detail
