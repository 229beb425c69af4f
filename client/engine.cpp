#include "client/engine.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "support/hash.hpp"
#include "wire/connection.hpp"

namespace kernelcast::detail {

/// The state machine is used under one lock, by callers and by the I/O thread in turn. Only that
/// thread touches the connection.
class Engine::Shell final : wire::Connection::Listener {
 public:
  using Lock = std::unique_lock<std::mutex>;

  Shell(const wire::ClusterFile& cluster, Waiter waiter) : waiter_(waiter) {
    connection_.emplace(io_, cluster, static_cast<wire::Connection::Listener&>(*this));
    on_quiet();
    thread_ = thread_without_signals([this] { run(); });
  }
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

  /// Until there is news. If the waiter throws, the lock is no longer held.
  void sleep(Lock& lock) {
    const std::uint64_t seen = news_count_;
    sleep(lock, std::nullopt, [&] { return news_count_ != seen; });
    lock.lock();
  }

  /// Unlocks, and returns whether `condition` came to hold within `limit`.
  template <class Condition>
  bool sleep(Lock& lock, std::optional<std::chrono::nanoseconds> limit, Condition condition) {
    lock.unlock();
    return wait_within(waiter_, limit, [&](std::chrono::nanoseconds slice) {
      Lock sleeping(mutex);
      return news_.wait_for(sleeping, slice, condition);
    });
  }

  /// Unlocks, and passes on what the state machine has to say. While the I/O thread is on its way
  /// to the outbox, more can gather there at no cost: that is the batching.
  void release(Lock& lock) {
    const bool wake_sender = !core.outbox().empty() && !std::exchange(send_due_, true);
    const bool wake_callers = core.take_news();
    if (wake_callers) ++news_count_;
    lock.unlock();
    if (wake_sender) boost::asio::post(io_, [this] { on_quiet(); });
    if (wake_callers) news_.notify_all();
  }

  void close() {
    if (!thread_.joinable()) return;
    Lock lock(mutex);
    core.close({FailureKind::cancelled, "the client was closed"});
    release(lock);
    boost::asio::post(io_, [this] {
      on_quiet();
      io_.stop();
    });
    thread_.join();
    connection_.reset();
  }

  std::mutex mutex;
  Core core{wire::ClientId{random_u64()}};

 private:
  void run() {
    const auto busy = boost::asio::make_work_guard(io_);
    try {
      io_.run();
    } catch (const std::exception& error) {
      on_closed(std::string("the client's connection failed: ") + error.what());
    }
  }

  void on_envelope(const Bytes& envelope) override {
    const Time now = Clock::now();
    const Lock lock(mutex);
    core.on_envelope(envelope, now);
  }

  void on_quiet() override {
    Lock lock(mutex);
    send_due_ = false;
    auto envelopes = core.outbox().take();
    release(lock);
    if (!envelopes.empty()) connection_->send(std::move(envelopes));
  }

  void on_closed(const std::string& reason) override {
    Lock lock(mutex);
    core.close({FailureKind::cluster, reason});
    release(lock);
  }

  Waiter waiter_;
  std::condition_variable news_;
  std::uint64_t news_count_ = 0;
  boost::asio::io_context io_{1};
  std::optional<wire::Connection> connection_;
  bool send_due_ = false;
  std::thread thread_;
};

Engine::Engine(const wire::ClusterFile& cluster, Waiter waiter) {
  // Looking up the scheduler's host name is a wait too.
  waiter([&](std::chrono::nanoseconds /*slice*/) {
    shell_ = std::make_unique<Shell>(cluster, waiter);
    return true;
  });
  Shell::Lock lock(shell_->mutex);
  shell_->wait_until(lock, [&] { return shell_->core.welcomed(); });
}

// A forked child shares the parent's event queue, and to take the shell apart would empty that.
Engine::~Engine() {
  if (origin_.forked()) std::ignore = shell_.release();
}

Engine::Shell& Engine::shell() {
  check_process();
  return *shell_;
}

bool Engine::is_open() const {
  if (origin_.forked()) return false;
  const Shell::Lock lock(shell_->mutex);
  return !shell_->core.closed();
}

void Engine::check_process() const {
  if (!origin_.forked()) return;
  throw ClusterError(
      "this client belongs to the process that this one was forked from; make a new one");
}

void Engine::submit(Ticket& ticket, const wire::RunOptions& options, ByteSpan arguments,
                    Time began) {
  Core& core = shell_->core;
  Shell::Lock lock(shell().mutex);
  shell_->wait_until(lock, [&] {
    if (core.has_room(arguments.size())) return true;
    core.want_room();
    return false;
  });
  const Time now = Clock::now();
  ticket.submit_s = seconds_between(began, now);
  core.submit(ticket, options, arguments, now);
  shell_->release(lock);
}

void Engine::start_map(Ticket& ticket, Time began) {
  Shell::Lock lock(shell().mutex);
  shell_->check_open();
  const Time now = Clock::now();
  ticket.submit_s = seconds_between(began, now);
  shell_->core.start_map(ticket, now);
  shell_->release(lock);
}

bool Engine::cancel(Ticket& ticket) {
  if (origin_.forked()) return false;
  Shell::Lock lock(shell().mutex);
  if (ticket.done) return false;
  shell_->core.cancel(ticket, Clock::now());
  shell_->release(lock);
  return true;
}

bool Engine::wait(Ticket& ticket, std::optional<std::chrono::nanoseconds> limit) {
  Shell::Lock lock(shell().mutex);
  const auto done = [&] { return ticket.done.load(); };
  if (done()) return true;
  if (limit == std::chrono::nanoseconds(0)) return false;
  ticket.awaited = true;
  return shell_->sleep(lock, limit, done);
}

bool Engine::watch(Ticket& ticket, Ticket::Watcher watcher) {
  const Shell::Lock lock(shell().mutex);
  if (ticket.done) return false;
  Core::watch(ticket, std::move(watcher));
  return true;
}

void Engine::tell(const std::function<void(Core&)>& action) {
  Shell::Lock lock(shell().mutex);
  shell_->check_open();
  action(shell_->core);
  shell_->release(lock);
}

void Engine::release(wire::KernelRef ref) {
  if (origin_.forked()) return;
  Shell::Lock lock(shell_->mutex);
  if (!shell_->core.closed()) shell_->core.release(ref);
  shell_->release(lock);
}

wire::Message Engine::await(wire::RequestId request) {
  Shell::Lock lock(shell().mutex);
  std::optional<wire::Message> reply;
  try {
    shell_->wait_until(lock,
                       [&] { return (reply = shell_->core.take_reply(request)).has_value(); });
  } catch (...) {
    if (!lock) lock.lock();
    shell_->core.abandon(request);
    throw;
  }
  if (const auto* refused = std::get_if<wire::Refused>(&*reply)) throw_failure(refused->failure);
  return std::move(*reply);
}

void Engine::stop_cluster() {
  tell([](Core& core) { core.stop_cluster(); });
  Shell::Lock lock(shell_->mutex);
  while (!shell_->core.closed()) shell_->sleep(lock);
  if (!shell_->core.dismissed()) shell_->check_open();
}

void Engine::close() {
  if (!origin_.forked()) shell_->close();
}

}  // namespace kernelcast::detail
