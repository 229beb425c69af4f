// Decides when results leave. A message costs the cluster more than a short task does, so a worker
// that has plenty to go on with lets them gather.
#pragma once

#include <optional>

#include "worker/batch.hpp"

namespace kernelcast::worker {

class Pacer {
 public:
  /// The longest that a result waits while the queue is deep.
  static constexpr std::chrono::milliseconds queue_pace{10};
  /// The longest in a graph, whose next steps the scheduler may be holding.
  static constexpr std::chrono::milliseconds graph_pace{1};

  /// What the worker can go on with, unaided.
  struct Stock {
    std::uint64_t queued_ns = 0;
    std::size_t slots = 0;
    bool runs_graph = false;  ///< It is busy, and holds tasks that wait for their inputs.
  };

  /// `may_wait` if it is small, and its client has other tasks as urgent in the queue.
  void on_result(std::uint64_t cost_ns, bool may_wait) {
    gathered_ns_ += cost_ns;
    awaited_ = awaited_ || !may_wait;
  }

  /// Until when the outbox waits, if no event comes first. Empty if it leaves now.
  std::optional<Time> hold(const Stock& stock, bool only_results, Time now);

 private:
  std::uint64_t gathered_ns_ = 0;
  bool awaited_ = false;
  Time sent_;
};

}  // namespace kernelcast::worker
