// A task, a map or a put, from its submission on: what stands behind a future or a handle.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include <kernelcast/types.hpp>

#include "client/remote_kernel.hpp"
#include "client/ticket.hpp"

namespace kernelcast::detail {

/// Safe to use from many threads, and after its session has gone. Destroying it frees its value,
/// and cancels what hasn't finished, unless other jobs need that.
class Job {
 public:
  /// One that is yet to be started, by a Session.
  Job(std::shared_ptr<const RemoteKernel> kernel, std::size_t loop_rank);
  /// A put that is yet to be sent. `extents` are those of its first member, if they are known.
  Job(std::shared_ptr<Registry> registry, std::vector<Type> types,
      std::optional<std::vector<std::int64_t>> extents);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// A put has no kernel, and one result.
  [[nodiscard]] bool is_put() const { return kernel_ == nullptr; }
  [[nodiscard]] bool is_map() const { return ticket_.map != nullptr; }
  [[nodiscard]] const RemoteKernel& kernel() const { return *kernel_; }
  /// At their full ranks, with the axes of a broadcast. For a map, those of one row.
  [[nodiscard]] std::span<const Type> result_types() const;
  /// How many of those axes come from broadcasting.
  [[nodiscard]] std::size_t loop_rank() const;

  [[nodiscard]] bool done() const { return ticket_.done.load(std::memory_order_acquire); }
  /// Returns `done()`. Without a limit it waits as long as it takes.
  bool wait(std::optional<std::chrono::nanoseconds> limit = std::nullopt) const;
  /// Like `wait`, but also brings a large result here, once. After it has returned true, nothing
  /// below waits. With a limit of 0 it only sets that going.
  bool fetch(std::optional<std::chrono::nanoseconds> limit = std::nullopt) const;
  /// False if it was done already.
  bool cancel();
  /// How many of a map's rows have ended, well or badly.
  [[nodiscard]] std::int64_t rows_done() const;

  /// Adds `tag` to the queue once this is done, which may be at once. It doesn't keep the queue.
  /// With `fetched`, it fetches the result, and the tag comes once `fetch` would return at once.
  void watch(const std::shared_ptr<Completions>& completions, std::uint64_t tag,
             bool fetched = false) const;

  // The rest wait first.

  /// What `payload` or `rows` would throw, as far as is known without fetching.
  [[nodiscard]] std::optional<Failure> failure() const;
  /// A task's packed results, fetched if need be, which nobody may change. Throws its failure.
  [[nodiscard]] ByteSpan payload() const;
  /// The same in aligned memory that the caller may keep and change: a copy, or for a large result
  /// the job's one private mapping. Tasks that take this job's result never see a change.
  [[nodiscard]] Bytes writable_payload() const;
  /// One of the values in `payload`.
  [[nodiscard]] ValueView member(std::size_t index) const;
  /// Copies of them all.
  [[nodiscard]] std::vector<Value> values() const;
  /// A map's results. Throws only a failure of the whole: a kernel that doesn't compile, say.
  [[nodiscard]] const MapResults& rows() const;
  [[nodiscard]] Timing timing() const;
  /// What it printed; for a map, in row order.
  [[nodiscard]] std::string output() const;

 private:
  friend class Links;
  friend class Session;

  /// What a plain task has no use for.
  struct Extra {
    std::shared_ptr<Registry> registry;
    std::vector<Type> types;
    std::optional<std::vector<std::int64_t>> extents{};
    std::size_t loop_rank = 0;
    std::mutex mutex{};
    /// Of a finished map: the puts that its dependants share.
    std::vector<std::pair<Stacking, std::shared_ptr<Job>>> stacks{};
  };

  [[nodiscard]] Registry& registry() const;
  void wait_for_success() const;

  std::shared_ptr<const RemoteKernel> kernel_;
  std::unique_ptr<Extra> extra_;
  mutable Ticket ticket_;
};

}  // namespace kernelcast::detail
