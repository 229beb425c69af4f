// A ZeroMQ socket driven by an Asio event loop.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>
#include <zmq.hpp>

namespace kernelcast::wire {

class Socket {
 public:
  Socket(boost::asio::io_context& io, zmq::context_t& context, zmq::socket_type type);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  zmq::socket_t& handle() { return socket_; }

  /// From now on, calls `on_readable` while messages may be waiting. It may leave some, to be fair
  /// to other sockets, and is then called again. It must not destroy this socket.
  void watch(std::function<void()> on_readable);

  /// To be called after using the socket outside `on_readable`. Any use can swallow the one signal
  /// that ZeroMQ gives for new messages.
  void recheck();

  [[nodiscard]] bool readable();
  /// False if no message waits.
  bool receive(zmq::message_t& message);
  /// False if the socket's queue is full. A ROUTER throws zmq::error_t if the peer is gone.
  bool send(zmq::message_t& message, bool more = false);

 private:
  void wait();
  void serve();

  zmq::socket_t socket_;
  boost::asio::posix::stream_descriptor signal_;
  std::function<void()> on_readable_;
  bool waiting_ = false;
  bool serving_ = false;  ///< Or about to: a call of `serve` is posted.
  /// Handlers hold this weakly, as they can run after the socket is gone.
  std::shared_ptr<Socket*> self_;
};

/// Sets what every socket that carries frames needs. Call it before binding or connecting.
void configure_for_frames(zmq::socket_t& socket);

/// Reports connection events of another socket. Destroy it before that socket.
class Monitor {
 public:
  Monitor(boost::asio::io_context& io, zmq::context_t& context, zmq::socket_t& watched, int events,
          std::function<void(int event)> on_event);
  ~Monitor();

 private:
  zmq::socket_t& watched_;
  Socket socket_;
};

/// Calls back again and again, each time a whole period after the last call.
class Ticker {
 public:
  Ticker(boost::asio::io_context& io, std::function<void()> on_tick)
      : timer_(io), on_tick_(std::move(on_tick)) {}

  /// In place of any earlier period. `on_tick` may call both.
  void start(std::chrono::microseconds period);
  void stop();
  [[nodiscard]] bool running() const { return period_ != nullptr; }

 private:
  void wait();

  boost::asio::steady_timer timer_;
  std::function<void()> on_tick_;
  /// Held weakly by the handler, which an expired timer calls even if it is cancelled first.
  std::shared_ptr<std::chrono::microseconds> period_;
};

/// Calls back after a pause that doubles each time, for sends that found no room. ZeroMQ has no
/// signal for room at one peer.
class RetryTimer {
 public:
  RetryTimer(boost::asio::io_context& io, std::function<void()> retry)
      : timer_(io), retry_(std::move(retry)) {}

  /// Does nothing if a call is due already.
  void schedule();
  void made_progress() { pause_ = shortest; }

 private:
  static constexpr std::chrono::microseconds shortest{500};
  static constexpr std::chrono::microseconds longest{250'000};

  boost::asio::steady_timer timer_;
  std::function<void()> retry_;
  std::chrono::microseconds pause_ = shortest;
  /// Held weakly by the handler, which an expired timer calls even if it is destroyed first.
  std::shared_ptr<bool> due_ = std::make_shared<bool>(false);
};

}  // namespace kernelcast::wire
