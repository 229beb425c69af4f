#include "wire/router.hpp"

#include <fmt/core.h>

#include <kernelcast/error.hpp>

namespace kernelcast::wire {

Router::Router(boost::asio::io_context& io, KeyPair keys, const std::string& member_public_key,
               std::chrono::milliseconds linger, std::function<void()> on_departure)
    : keys_(std::move(keys)),
      authenticator_(io, context_, member_public_key),
      socket_(io, context_, zmq::socket_type::router),
      monitor_(io, context_, socket_.handle(), ZMQ_EVENT_DISCONNECTED,
               [notify = std::move(on_departure)](int /*event*/) { notify(); }) {
  configure_for_frames(socket_.handle());
  socket_.handle().set(zmq::sockopt::router_mandatory, true);
  socket_.handle().set(zmq::sockopt::zap_domain, Authenticator::domain);
  socket_.handle().set(zmq::sockopt::backlog, 4096);
  socket_.handle().set(zmq::sockopt::linger, static_cast<int>(linger.count()));
}

std::string Router::bind(const std::string& url, bool encrypted, bool ipv6) {
  auto& socket = socket_.handle();
  try {
    // Each listener keeps the options that were set when it was bound.
    if (encrypted) socket.set(zmq::sockopt::curve_secretkey, keys_.secret_key);
    socket.set(zmq::sockopt::curve_server, encrypted);
    socket.set(zmq::sockopt::ipv6, ipv6);
    socket.bind(url);
  } catch (const zmq::error_t& error) {
    throw ArgumentError(fmt::format("can't listen on {}: {}", url, error.what()));
  }
  std::string bound = socket.get(zmq::sockopt::last_endpoint);
  socket_.recheck();
  return bound;
}

std::string Router::listen(const std::filesystem::path& socket_path) {
  return bind("ipc://" + socket_path.string(), false, false);
}

std::vector<std::string> Router::listen(const TcpAddress& address) {
  const TcpAddress numeric = resolve(address).front();
  TcpAddress bound = TcpAddress::parse(bind(numeric.url(), true, numeric.is_ipv6()));
  if (!numeric.is_wildcard()) return {TcpAddress{address.host, bound.port}.url()};
  std::vector<std::string> urls;
  for (const auto& reachable : interface_addresses({numeric.host, bound.port})) {
    urls.push_back(reachable.url());
  }
  return urls;
}

Sent Router::send(const std::string& identity, zmq::message_t& frame) {
  try {
    zmq::message_t address(identity.data(), identity.size());
    return socket_.send(address, true) && socket_.send(frame) ? Sent::yes : Sent::no_room;
  } catch (const zmq::error_t& error) {
    if (error.num() != EHOSTUNREACH) throw;
    return Sent::peer_gone;
  }
}

}  // namespace kernelcast::wire
