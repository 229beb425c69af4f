// The two ends of a channel on loopback, which run only while a test lets them.
#pragma once

#include <utility>

#include <boost/asio/io_context.hpp>

#include "wire/connection.hpp"
#include "wire/server.hpp"

namespace kernelcast::testing {

inline std::vector<Buffer> envelopes_with(std::string_view text) {
  std::vector<Buffer> envelopes;
  envelopes.emplace_back(bytes_of(text));
  return envelopes;
}

/// Sends every envelope back, and refuses one that says "bad".
struct Echo final : wire::Server::Listener {
  explicit Echo(wire::Server::Options given = {}) : options(std::move(given)) {}

  void on_envelope(wire::PeerId peer, const Bytes& envelope) override {
    if (text_of(envelope.span()) == "bad") throw FormatError("that was bad");
    received.emplace_back(peer, envelope);
    ++count;
  }
  void on_closed(wire::PeerId /*peer*/) override { ++closed; }
  void on_congestion(wire::PeerId /*peer*/, bool now) override { congestion.push_back(now); }
  void on_quiet() override {
    for (const auto& [peer, envelope] : std::exchange(received, {})) {
      server.send(peer, envelopes_with(text_of(envelope.span())));
    }
  }

  template <class Condition>
  bool run_until(Condition condition, boost::asio::io_context* other = nullptr) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
    while (!condition() && std::chrono::steady_clock::now() < deadline) {
      io.run_for(std::chrono::milliseconds(1));
      if (other != nullptr) other->poll();
    }
    return condition();
  }

  boost::asio::io_context io;
  wire::KeyPair keys = wire::KeyPair::generate();
  wire::KeyPair member = wire::KeyPair::generate();
  wire::Server::Options options;
  wire::Server server{io, keys, member.public_key, *this, options};
  wire::ClusterFile cluster{server.listen(wire::TcpAddress{"127.0.0.1", 0}), keys.public_key,
                            member};
  std::vector<std::pair<wire::PeerId, Bytes>> received;
  std::vector<bool> congestion;
  int count = 0;
  int closed = 0;
};

struct Caller final : wire::Connection::Listener {
  Caller(boost::asio::io_context& io, const wire::ClusterFile& cluster,
         wire::Connection::Options options = {})
      : connection(io, cluster, *this, std::move(options)) {}
  void on_envelope(const Bytes& envelope) override {
    replies.emplace_back(text_of(envelope.span()));
  }
  void on_quiet() override {}
  void on_closed(const std::string& why) override { reason = why; }
  void say(std::string_view text) { connection.send(envelopes_with(text)); }

  std::vector<std::string> replies;
  std::string reason;
  wire::Connection connection;
};

}  // namespace kernelcast::testing
