// The client's I/O thread, and the lock under which it and the callers use the state machine.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "client/depot_carrier.hpp"
#include "client/engine.hpp"
#include "client/flood.hpp"
#include "wire/lasting_connection.hpp"

namespace kernelcast::detail {

/// Only the I/O thread touches the connection.
class Engine::Shell final : wire::LastingConnection::Listener {
  // First, since the depot posts to it until that has gone.
  boost::asio::io_context io_{1};

 public:
  using Lock = std::unique_lock<std::mutex>;

  Shell(const wire::Destination& destination, Waiter waiter);
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() { close(); }

  /// Throws a ClusterError if the connection has ended.
  void check_open() const {
    if (core.closed()) throw ClusterError(core.closed()->message);
  }

  /// Sleeps until `condition` holds. Throws a ClusterError if the connection ends first.
  template <class Condition>
  void wait_until(Lock& lock, Condition condition) {
    for (check_open(); !condition(); check_open()) sleep(lock);
  }

  template <class Load>
  void wait_for_room(Lock& lock, const Load& load) {
    wait_until(lock, [&] {
      if (core.has_room(load)) return true;
      core.want_room();
      return false;
    });
  }

  /// Until there is news. If the waiter throws, the lock is no longer held.
  void sleep(Lock& lock);

  /// Without the lock. Returns whether `condition` came to hold within `limit`.
  template <class Condition>
  bool sleep(std::optional<std::chrono::nanoseconds> limit, Condition condition) {
    return wait_within(waiter_, limit, [&](std::chrono::nanoseconds slice) {
      Lock sleeping(mutex);
      return news_.wait_for(sleeping, slice, condition);
    });
  }

  /// Likewise, for a `condition` that needs no lock. A caller that waits for the task that it has
  /// just submitted stays awake at first, if the last such wait was brief: waking costs a tenth of
  /// a round trip.
  template <class Condition>
  bool await(wire::TaskId task, std::optional<std::chrono::nanoseconds> limit,
             Condition condition) {
    constexpr std::chrono::microseconds brief(500);
    if (task != latest_task.load(std::memory_order_relaxed)) return sleep(limit, condition);
    const Time brief_until = Clock::now() + brief;
    if (was_brief_ && (!limit || *limit > brief)) {
      // Through the waiter, which lets Python's other threads run.
      waiter_([&](std::chrono::nanoseconds /*slice*/) {
        while (!condition() && Clock::now() < brief_until) std::this_thread::yield();
        return true;
      });
    }
    const bool holds = condition() || sleep(limit, condition);
    was_brief_ = holds && Clock::now() < brief_until;
    return holds;
  }

  /// Unlocks, and passes on what the state machine has to say. While the I/O thread is on its way
  /// to the outbox, more can gather there at no cost: that is the batching.
  void release(Lock& lock);
  /// From now on the client is closed, if the scheduler is away, rather than wait for it.
  void stop_waiting();
  void close();

  std::mutex mutex;
  DepotCarrier carrier;
  Core core;
  Flood flood;
  std::atomic<wire::TaskId> latest_task = 0;

 private:
  void run();
  void rescue(const Failure& failure);
  void wake_at(Time due);
  void on_envelope(const Bytes& envelope) override;
  void on_quiet() override;
  void on_interrupted() override;
  void on_closed(const std::string& reason) override;
  void on_pushed(wire::ValueId value, std::string trouble);
  void on_fetched(wire::ValueId value, std::string trouble);
  /// Has the I/O thread call `handler`.
  DepotCarrier::Report posted(void (Shell::*handler)(wire::ValueId, std::string));

  Waiter waiter_;
  std::condition_variable news_;
  std::uint64_t news_count_ = 0;
  std::optional<wire::LastingConnection> connection_;
  boost::asio::steady_timer timer_{io_};
  std::optional<Time> wake_time_;
  bool send_due_ = false;
  bool holding_ = false;  ///< The outbox waits for the timer, while the flood lasts.
  std::atomic<bool> was_brief_ = false;
  std::thread thread_;
};

}  // namespace kernelcast::detail
