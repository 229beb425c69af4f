// Tells a peer whose host has vanished from one that is only suspended.
#pragma once

#include <chrono>

namespace zmq {
class message_t;  // NOLINT(readability-identifier-naming)
}

namespace kernelcast::wire {

/// Keepalive rests while data is in flight, and the system then tries for a quarter of an hour.
/// TCP_USER_TIMEOUT would shorten that, but also ends the connection of a suspended process whose
/// buffers are full. So this asks the system whether the host still acknowledges anything.
class HostWatch {
 public:
  /// Of the connection that brought `message`.
  explicit HostWatch(zmq::message_t& message);

  [[nodiscard]] bool over_tcp() const { return socket_ >= 0; }
  [[nodiscard]] bool unanswered_for(std::chrono::milliseconds limit) const;

 private:
  /// ZeroMQ's, and only read. Should the number be another's by now, the peer is gone anyway.
  int socket_ = -1;
};

}  // namespace kernelcast::wire
