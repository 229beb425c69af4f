// The connecting end of the channel, as clients and workers have it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "wire/cluster_file.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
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

  Connection(boost::asio::io_context& io, const ClusterFile& cluster, Listener& listener);
  /// Gives what ZeroMQ holds a moment to leave.
  ~Connection();

  /// What is sent before an address has answered waits for that.
  void send(std::vector<Buffer> envelopes);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernelcast::wire
