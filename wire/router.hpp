// A server's ZeroMQ socket: where it listens, whom it lets in, and sending one frame to one peer.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "wire/address.hpp"
#include "wire/authenticator.hpp"
#include "wire/keys.hpp"
#include "wire/socket.hpp"

namespace kernelcast::wire {

enum class Sent : std::uint8_t { yes, no_room, peer_gone };

class Router {
 public:
  /// `on_departure` is called when some peer's connection has ended. ZeroMQ doesn't say whose.
  Router(boost::asio::io_context& io, KeyPair keys, const std::string& member_public_key,
         std::chrono::milliseconds linger, std::function<void()> on_departure);

  Socket& socket() { return socket_; }

  /// Both as `Server::listen`.
  std::string listen(const std::filesystem::path& socket_path);
  std::vector<std::string> listen(const TcpAddress& address);

  /// `identity` is ZeroMQ's name for the peer, which comes before each of its frames.
  Sent send(const std::string& identity, zmq::message_t& frame);

 private:
  /// Returns the URL with its port filled in.
  std::string bind(const std::string& url, bool encrypted, bool ipv6);

  KeyPair keys_;
  zmq::context_t context_;
  Authenticator authenticator_;
  Socket socket_;
  Monitor monitor_;
};

}  // namespace kernelcast::wire
