// The connecting end of the channel, as clients and workers have it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "wire/cluster_file.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace zmq {
class context_t;  // NOLINT(readability-identifier-naming)
}

namespace kernelcast::wire {

/// Tries all of a cluster's addresses at once, and keeps the first that answers. Belongs to the
/// thread that runs `io`. Sending never blocks and never drops.
class Connection {
 public:
  class Listener {
   public:
    /// An Error thrown from here ends the connection.
    virtual void on_envelope(const Bytes& envelope) = 0;
    /// After each burst of envelopes.
    virtual void on_quiet() = 0;
    /// The last call. If no address answered, `reason` tells how each one failed.
    virtual void on_closed(const std::string& reason) = 0;

   protected:
    ~Listener() = default;
  };

  struct Options {
    /// What error messages call the other end.
    std::string role = "scheduler";
    /// If not empty, a server with another `Server::Options::name` doesn't count as an answer.
    std::string name;
    std::chrono::seconds connect_limit{5};
    /// How long what ZeroMQ holds may take to leave, once the connection is destroyed.
    std::chrono::milliseconds linger{500};
    /// Whether envelopes must arrive aligned, which costs a copy.
    bool aligned = true;
    /// Lets connections share ZeroMQ's threads. Empty for one of its own.
    std::shared_ptr<zmq::context_t> context;
    /// Whether to send heartbeats, and to close once the server has been silent for its limit.
    bool heartbeats = false;
  };

  Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener);
  Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener,
             Options options);
  /// Gives what ZeroMQ holds a moment to leave.
  ~Connection();

  /// What is sent before an address has answered waits for that.
  void send(std::vector<Buffer> envelopes);
  /// Whether an address has ever answered.
  [[nodiscard]] bool answered() const;

  enum class Ending : std::uint8_t {
    gone,     ///< Nothing listens, or the server's end was closed.
    silent,   ///< It didn't answer, or has given this peer up.
    refused,  ///< For the keys, the version or a malformed message, so it would be again.
  };
  /// From `on_closed` on.
  [[nodiscard]] Ending ending() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernelcast::wire
