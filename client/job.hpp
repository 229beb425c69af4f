// A task or a map, from its submission on: what stands behind a future.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include <kernelcast/types.hpp>

#include "client/remote_kernel.hpp"
#include "client/ticket.hpp"

namespace kernelcast::detail {

/// Safe to use from many threads, and after its session has gone. Destroying it cancels what
/// hasn't finished.
class Job {
 public:
  /// Submits a task with these packed arguments. `began` is when the caller set about it.
  Job(std::shared_ptr<const RemoteKernel> kernel, const TaskOptions& options, ByteSpan arguments,
      bool broadcasts, Time began);
  /// Starts a map.
  Job(std::shared_ptr<const RemoteKernel> kernel, const TaskOptions& options, MapPlan plan,
      Time began);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() { cancel(); }

  [[nodiscard]] const RemoteKernel& kernel() const { return *kernel_; }
  [[nodiscard]] bool is_map() const { return ticket_.map != nullptr; }

  [[nodiscard]] bool done() const { return ticket_.done.load(std::memory_order_acquire); }
  /// Returns `done()`. Without a limit it waits as long as it takes.
  bool wait(std::optional<std::chrono::nanoseconds> limit = std::nullopt) const;
  /// False if it was done already.
  bool cancel();
  /// How many of a map's rows have ended, well or badly.
  [[nodiscard]] std::int64_t rows_done() const;

  /// Adds `tag` to the queue once this is done, which may be at once. It doesn't keep the queue.
  void watch(const std::shared_ptr<Completions>& completions, std::uint64_t tag) const;

  // The rest wait first.

  /// What `payload` or `rows` would throw.
  [[nodiscard]] std::optional<Failure> failure() const;
  /// A task's packed results. Throws its failure.
  [[nodiscard]] ByteSpan payload() const;
  /// The same as values, one for each of the kernel's results.
  [[nodiscard]] std::vector<Value> values() const;
  /// A map's results. Throws only a failure of the whole: a kernel that doesn't compile, say.
  [[nodiscard]] const MapResults& rows() const;
  [[nodiscard]] Timing timing() const;
  /// What it printed; for a map, in row order.
  [[nodiscard]] std::string output() const;
  /// Keeps what `payload` or `rows` gave beyond this job's life. Null for a payload of a few bytes.
  [[nodiscard]] std::shared_ptr<void> result_owner() const;

 private:
  void wait_for_success() const;

  std::shared_ptr<const RemoteKernel> kernel_;
  mutable Ticket ticket_;
};

/// One of `MapResults::failures`, with its row in the message.
Failure in_row(std::int64_t row, Failure failure);

}  // namespace kernelcast::detail
