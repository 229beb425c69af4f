// The listening end of the channel: authenticates peers, and carries envelopes to and from them.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "wire/address.hpp"
#include "wire/keys.hpp"
#include "wire/limits.hpp"
#include "wire/peer.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace kernelcast::wire {

/// Belongs to the thread that runs `io`. Sending never blocks and never drops.
class Server {
 public:
  class Listener {
   public:
    /// An Error thrown from here ends that peer's connection, and the peer is told why.
    virtual void on_envelope(PeerId peer, const Bytes& envelope) = 0;
    virtual void on_closed(PeerId peer) = 0;
    /// Whether so much waits to be sent to the peer that no more should be made for it.
    virtual void on_congestion(PeerId peer, bool congested) = 0;
    /// After each burst of the calls above. The one place from which to `send` in answer.
    virtual void on_quiet() = 0;

   protected:
    ~Listener() = default;
  };

  struct Options {
    /// What error messages call this end.
    std::string role = "scheduler";
    /// Peers that ask for another name are refused: on their own host, one of the addresses that
    /// they try may well be another server's.
    std::string name;
    /// How long what ZeroMQ holds may take to leave, once the server is destroyed.
    std::chrono::milliseconds linger{1000};
    /// Whether envelopes must arrive aligned, which costs a copy.
    bool aligned = true;
    /// How long either end of a connection with heartbeats may be silent. Peers are told of it.
    std::chrono::milliseconds silence_limit = default_heartbeat_timeout;
    /// A peer that sends no envelope is closed after this, or after `silence_limit` if that is
    /// more.
    std::chrono::milliseconds greeting_limit{30'000};
  };

  /// Over TCP, only the holder of `member_public_key`'s secret is let in.
  Server(boost::asio::io_context& io, const KeyPair& keys, const std::string& member_public_key,
         Listener& listener);
  Server(boost::asio::io_context& io, const KeyPair& keys, const std::string& member_public_key,
         Listener& listener, Options options);
  /// Gives what ZeroMQ holds a moment to leave.
  ~Server();

  /// Whoever can reach the path is let in, so it belongs in a folder of mode 0700. Returns its URL.
  std::string listen(const std::filesystem::path& socket_path);
  /// Returns the URLs at which others reach it. Throws an Error if it can't listen there.
  std::vector<std::string> listen(const TcpAddress& address);

  /// Does nothing if the peer is gone.
  void send(PeerId peer, std::vector<Buffer> envelopes);
  /// From now on the peer is closed if it is silent for the limit. Any other is waited for as long
  /// as its host answers.
  void expect_heartbeats(PeerId peer);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernelcast::wire
