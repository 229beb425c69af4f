// Connects the client's state machine to the network, on a thread of its own, and to its callers.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include "client/core.hpp"
#include "client/waiting.hpp"
#include "support/origin.hpp"
#include "wire/destination.hpp"

namespace kernelcast::detail {

/// Safe to use from many threads. Once it is closed, or the scheduler has stayed away, calls that
/// need the cluster throw a ClusterError. So do they in a forked child, which leaves the parent's
/// tasks alone.
class Engine {
 public:
  /// Returns once the scheduler has answered. Throws a ClusterError.
  Engine(const wire::Destination& destination, Waiter waiter);
  ~Engine();

  /// Waits while the window is full. `began` is when the caller set about this task.
  void submit(Ticket& ticket, Call& call, Time began);
  /// Waits while too much is on its way to the scheduler.
  void put(Ticket& ticket, Packed value);
  void start_map(Ticket& ticket, Time began);
  /// False if it was done already.
  bool cancel(Ticket& ticket);
  /// Its future is going.
  void abandon(Ticket& ticket);
  /// Whether it is done.
  bool wait(Ticket& ticket, std::optional<std::chrono::nanoseconds> limit);
  /// Whether it is done, and a stored result is here or lost.
  bool fetch(Ticket& ticket, std::optional<std::chrono::nanoseconds> limit);
  /// False if there is nothing left to wait for, and then the watcher is not told.
  bool watch(Ticket& ticket, Ticket::Watcher watcher);

  /// Has `action` use the state machine, and sends what that then has to say.
  void tell(const std::function<void(Core&)>& action);
  /// Waits for the reply to a request. Throws a refusal.
  wire::Message await(wire::RequestId request);

  template <class Reply, class Request>
  Reply ask(Request message) {
    wire::RequestId request = 0;
    tell([&](Core& core) { request = core.ask(std::move(message)); });
    wire::Message reply = await(request);
    if (!std::holds_alternative<Reply>(reply))
      throw ClusterError("the scheduler answered another question");
    return std::get<Reply>(std::move(reply));
  }

  /// For writing large values.
  Carrier& carrier();
  std::uint64_t slots();

  /// Throws a ClusterError in a forked child.
  void check_process() const;
  /// Whether calls can still reach the cluster.
  [[nodiscard]] bool is_open() const;

  /// Does nothing once the cluster is gone.
  void release(wire::KernelRef ref);
  void stop_cluster();

  /// Cancels all that is unfinished, fetches as `Core::leave` says, and ends the threads. Not from
  /// two threads at once.
  void close();

 private:
  class Shell;

  Shell& shell();
  Origin origin_;
  std::unique_ptr<Shell> shell_;
};

}  // namespace kernelcast::detail
