#include "wire/socket.hpp"

#include <algorithm>
#include <cerrno>

#include <boost/asio/post.hpp>
#include <fmt/core.h>

#include "support/failure.hpp"
#include "support/hash.hpp"
#include "wire/frames.hpp"

namespace kernelcast::wire {
namespace {

/// ZeroMQ reports a signal handler's run as an error, even from calls that never wait.
template <class Call>
auto uninterrupted(Call call) {
  while (true) {
    try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace

Socket::Socket(boost::asio::io_context& io, zmq::context_t& context, zmq::socket_type type)
    : socket_(context, type),
      signal_(io, socket_.get(zmq::sockopt::fd)),
      self_(std::make_shared<Socket*>(this)) {
  socket_.set(zmq::sockopt::linger, 0);
}

// The descriptor is ZeroMQ's to close.
Socket::~Socket() { signal_.release(); }

void Socket::watch(std::function<void()> on_readable) {
  on_readable_ = std::move(on_readable);
  recheck();
}

void Socket::recheck() {
  if (serving_ || !on_readable_) return;
  if (!readable()) {
    wait();
    return;
  }
  serving_ = true;
  boost::asio::post(signal_.get_executor(), [weak = std::weak_ptr(self_)] {
    if (const auto self = weak.lock()) (*self)->serve();
  });
}

void Socket::wait() {
  if (std::exchange(waiting_, true)) return;
  signal_.async_wait(boost::asio::posix::descriptor_base::wait_read,
                     [weak = std::weak_ptr(self_)](boost::system::error_code /*error*/) {
                       const auto self = weak.lock();
                       if (!self) return;
                       (*self)->waiting_ = false;
                       if (!(*self)->serving_) (*self)->serve();
                     });
}

void Socket::serve() {
  serving_ = true;
  on_readable_();
  serving_ = false;
  recheck();
}

bool Socket::readable() {
  return (uninterrupted([&] { return socket_.get(zmq::sockopt::events); }) & ZMQ_POLLIN) != 0;
}

bool Socket::receive(zmq::message_t& message) {
  return uninterrupted([&] { return socket_.recv(message, zmq::recv_flags::dontwait); })
      .has_value();
}

bool Socket::send(zmq::message_t& message, bool more) {
  const auto flags =
      zmq::send_flags::dontwait | (more ? zmq::send_flags::sndmore : zmq::send_flags::none);
  return uninterrupted([&] { return socket_.send(message, flags); }).has_value();
}

void configure_for_frames(zmq::socket_t& socket) {
  constexpr int queued_frames = 128;
  socket.set(zmq::sockopt::sndhwm, queued_frames);
  socket.set(zmq::sockopt::rcvhwm, queued_frames);
  socket.set(zmq::sockopt::maxmsgsize, max_frame_bytes);
  // A host that vanishes is noticed after 25 s. ZeroMQ's own heartbeats can abort the process.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 10);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 5);
  socket.set(zmq::sockopt::tcp_keepalive_cnt, 3);
}

Monitor::Monitor(boost::asio::io_context& io, zmq::context_t& context, zmq::socket_t& watched,
                 int events, std::function<void(int event)> on_event)
    : watched_(watched), socket_(io, context, zmq::socket_type::pair) {
  const std::string address = fmt::format("inproc://monitor-{:x}", random_u64());
  if (zmq_socket_monitor(watched.handle(), address.c_str(), events) != 0) {
    throw_errno("can't watch a socket");
  }
  // ZeroMQ's I/O thread would block on a full queue of events.
  socket_.handle().set(zmq::sockopt::rcvhwm, 0);
  socket_.handle().connect(address);
  socket_.watch([this, on_event = std::move(on_event)] {
    for (zmq::message_t event, endpoint; socket_.receive(event) && socket_.receive(endpoint);) {
      on_event(ByteReader({event.data<std::byte>(), event.size()}).get<std::uint16_t>());
    }
  });
}

Monitor::~Monitor() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

void Ticker::start(std::chrono::microseconds period) {
  period_ = std::make_shared<std::chrono::microseconds>(period);
  wait();
}

void Ticker::stop() {
  period_.reset();
  timer_.cancel();
}

void Ticker::wait() {
  timer_.expires_after(*period_);
  timer_.async_wait([this, period = std::weak_ptr(period_)](boost::system::error_code error) {
    if (error || period.expired()) return;
    on_tick_();
    if (!period.expired()) wait();
  });
}

void RetryTimer::schedule() {
  if (std::exchange(*due_, true)) return;
  timer_.expires_after(std::exchange(pause_, std::min(2 * pause_, longest)));
  timer_.async_wait([this, due = std::weak_ptr(due_)](boost::system::error_code error) {
    if (error || due.expired()) return;
    *due_ = false;
    retry_();
  });
}

}  // namespace kernelcast::wire
