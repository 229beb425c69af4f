// The ZAP handler. Without one, a CURVE server admits anyone who knows its public key.
#pragma once

#include <string>

#include "wire/socket.hpp"

namespace kernelcast::wire {

/// Answers for every socket of one context. Make it before they bind, and destroy it after them.
class Authenticator {
 public:
  /// Sockets must set this domain, or ZeroMQ doesn't ask.
  static constexpr const char* domain = "kernelcast";

  Authenticator(boost::asio::io_context& io, zmq::context_t& context,
                const std::string& member_public_key);

  /// Whether `message` came over a connection that was admitted here.
  static bool admitted(zmq::message_t& message);

 private:
  void answer_requests();

  std::string member_key_;
  Socket socket_;
};

}  // namespace kernelcast::wire
