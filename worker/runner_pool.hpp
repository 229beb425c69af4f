// Keeps a runner alive for each slot, and tells the state machine when one is idle or dead.
#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include "worker/runner_process.hpp"

namespace kernelcast::worker {

/// Belongs to the thread that runs `io`, which must be the process's first: runners end with the
/// thread that starts them. If runners can't start at all, `io.run()` throws an Error.
class RunnerPool final : public Runners {
 public:
  struct Hooks {
    RunnerProcess::Supplies supplies;
    std::function<void(SlotIndex)> on_idle;
    std::function<void(SlotIndex, const Failure& crash)> on_died;
    /// After either of those two.
    std::function<void()> on_quiet;
  };

  RunnerPool(boost::asio::io_context& io, SlotIndex count, RunnerProcess::Settings settings,
             Hooks hooks);
  ~RunnerPool();

  void start(SlotIndex slot, const Batch& batch) override;
  std::size_t seal(SlotIndex slot) override;
  std::size_t started(SlotIndex slot) override;
  std::optional<Time> running_since(SlotIndex slot) override;
  std::optional<Result> result(SlotIndex slot, std::size_t index) override;
  std::string last_output(SlotIndex slot) override;
  void kill(SlotIndex slot) override;
  void let_go(KernelRef kernel) override;

  /// No present runner starts another batch.
  void retire_all();

 private:
  struct Member;

  /// Kills it if it is idle and due to be replaced, and tells whether it did.
  bool retire_if_due(SlotIndex slot);
  void replace(SlotIndex slot);
  [[nodiscard]] bool is_present(const std::weak_ptr<Member>& member, SlotIndex slot) const;
  void listen(SlotIndex slot);
  void listen_to_output(SlotIndex slot);
  void on_readable(SlotIndex slot);
  /// Buries it soon, whether or not it has ended by then.
  void expect_death(SlotIndex slot);
  void continue_soon(SlotIndex slot);
  void watch_children();
  void bury(SlotIndex slot, const ExitStatus& status);

  boost::asio::io_context& io_;
  Hooks hooks_;
  RunnerProcess::Settings settings_;
  boost::asio::signal_set child_signals_;
  std::vector<std::shared_ptr<Member>> members_;
  std::vector<std::shared_ptr<Member>> lingering_;  ///< Replaced, and yet to end.
  std::size_t stillbirths_ = 0;  ///< Runners in a row that died before they were ready.
};

}  // namespace kernelcast::worker
