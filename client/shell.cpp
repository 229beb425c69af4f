#include "client/shell.hpp"

#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "support/hash.hpp"
#include "support/signals.hpp"

namespace kernelcast::detail {

Engine::Shell::Shell(const wire::Destination& destination, Waiter waiter)
    : carrier(destination.cluster, posted(&Shell::on_pushed), posted(&Shell::on_fetched)),
      core(wire::ClientId{random_u64()}, store::host_id(), carrier),
      waiter_(waiter) {
  connection_.emplace(io_, destination, "this client's reconnect_timeout",
                      static_cast<wire::LastingConnection::Listener&>(*this));
  on_quiet();
  thread_ = thread_without_signals([this] { run(); });
}

void Engine::Shell::sleep(Lock& lock) {
  const std::uint64_t seen = news_count_;
  lock.unlock();
  sleep(std::nullopt, [&] { return news_count_ != seen; });
  lock.lock();
}

void Engine::Shell::release(Lock& lock) {
  const bool waits = core.outbox().empty() || (holding_ && flood.is_on());
  const bool wake_sender = !waits && !std::exchange(send_due_, true);
  const bool wake_callers = core.take_news();
  if (wake_callers) ++news_count_;
  lock.unlock();
  if (wake_sender) boost::asio::post(io_, [this] { on_quiet(); });
  if (wake_callers) news_.notify_all();
}

/// Gives up once nothing has moved for a while, since closing must end.
void Engine::Shell::rescue(const Failure& failure) {
  constexpr std::chrono::seconds patience(10);
  Lock lock(mutex);
  core.leave(failure, Clock::now());
  release(lock);
  stop_waiting();
  lock.lock();
  while (core.rescuing()) {
    const std::uint64_t news = news_count_;
    const std::uint64_t received_bytes = carrier.received_bytes();
    const bool moved = news_.wait_for(lock, patience, [&] { return news_count_ != news; });
    if (!moved && carrier.received_bytes() == received_bytes) break;
  }
}

void Engine::Shell::stop_waiting() {
  boost::asio::post(io_, [this] { connection_->stop_waiting(); });
}

void Engine::Shell::close() {
  if (!thread_.joinable()) return;
  const Failure failure{FailureKind::cancelled, "the client was closed"};
  rescue(failure);
  Lock lock(mutex);
  core.close(failure);
  flood.end();
  release(lock);
  boost::asio::post(io_, [this] {
    on_quiet();
    io_.stop();
  });
  thread_.join();
  carrier.close();
  connection_.reset();
}

void Engine::Shell::run() {
  const auto busy = boost::asio::make_work_guard(io_);
  try {
    io_.run();
  } catch (const std::exception& error) {
    on_closed(std::string("the client's connection failed: ") + error.what());
  }
}

void Engine::Shell::on_envelope(const Bytes& envelope) {
  const Time now = Clock::now();
  Lock lock(mutex);
  const bool was_connected = core.connected();
  core.on_envelope(envelope, now);
  if (core.dismissed()) {
    lock.unlock();
    return connection_->stop_waiting();
  }
  if (was_connected || !core.terms() || !core.connected()) return;
  if (connection_->on_welcome(*core.terms())) carrier.on_reconnected(connection_->cluster());
}

void Engine::Shell::on_quiet() {
  Lock lock(mutex);
  send_due_ = false;
  const auto held_until = core.outbox().empty() ? std::nullopt : flood.hold(Clock::now());
  holding_ = held_until.has_value();
  auto envelopes = holding_ ? std::vector<Buffer>() : core.outbox().take();
  const std::optional<Time> due = earlier(core.deadline(), held_until);
  release(lock);
  if (!envelopes.empty()) connection_->send(std::move(envelopes));
  if (due && due != wake_time_) wake_at(*due);
}

void Engine::Shell::wake_at(Time due) {
  wake_time_ = due;
  timer_.expires_at(due);
  timer_.async_wait([this](boost::system::error_code error) {
    if (error) return;
    wake_time_.reset();
    Lock lock(mutex);
    core.advance(Clock::now());
    lock.unlock();
    on_quiet();
  });
}

void Engine::Shell::on_interrupted() {
  Lock lock(mutex);
  if (core.closed()) return;
  core.start_over(Clock::now());
  flood.end();
  lock.unlock();
  on_quiet();
}

void Engine::Shell::on_closed(const std::string& reason) {
  Lock lock(mutex);
  core.close({FailureKind::cluster, reason});
  release(lock);
}

DepotCarrier::Report Engine::Shell::posted(void (Shell::*handler)(wire::ValueId, std::string)) {
  return [this, handler](wire::ValueId value, const std::string& trouble) {
    boost::asio::post(io_, [this, handler, value, trouble] { (this->*handler)(value, trouble); });
  };
}

void Engine::Shell::on_pushed(wire::ValueId value, std::string trouble) {
  Lock lock(mutex);
  core.on_pushed(value.task, std::move(trouble));
  release(lock);
}

void Engine::Shell::on_fetched(wire::ValueId value, std::string trouble) {
  Fetched fetched;
  try {
    if (trouble.empty()) fetched = carrier.take(value);
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  Lock lock(mutex);
  core.on_fetched(value.task, std::move(fetched), trouble, Clock::now());
  release(lock);
}

}  // namespace kernelcast::detail
