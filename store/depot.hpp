// Moves large values between processes: as shared memory on one host, and in chunks between hosts.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "store/segments.hpp"
#include "store/shelf.hpp"
#include "wire/address.hpp"
#include "wire/cluster_file.hpp"
#include "wire/peer.hpp"

namespace kernelcast::store {

/// What processes that can share memory have in common. KERNELCAST_HOST_ID takes its place, and so
/// makes processes of one machine use the network.
std::string host_id();

/// Works on a thread of its own, which sleeps while there is nothing to do. Safe to use from many
/// threads, and no call waits. Callbacks come from that thread, so they only post to their owner.
class Depot {
 public:
  /// `trouble` is empty if all went well.
  using Done = std::function<void(const std::string& trouble)>;

  struct Options {
    /// The keys, and the scheduler's addresses.
    wire::ClusterFile cluster;
    /// Whether other processes of the host may fetch from it.
    bool serves_host = false;
    /// A worker's data port.
    std::optional<wire::TcpAddress> listen;
    Shelf::Options shelf;
    /// How long a peer may be silent in the middle of a transfer.
    std::chrono::milliseconds silence_limit{30'000};
    /// A transfer over the network has ended, whoever began it.
    std::function<void()> on_counts_changed;

    // Only the scheduler sets these.

    /// A value has been pushed to it, and is on the shelf.
    std::function<void(wire::ValueId value, std::uint64_t size_bytes)> on_pushed;
    /// For a peer that `on_envelope` named.
    std::function<void(wire::PeerId peer, std::vector<Buffer> envelopes)> send;
  };

  /// Throws an Error if it can't listen.
  explicit Depot(Options options);
  /// No callback comes afterwards.
  ~Depot();

  [[nodiscard]] const wire::Location& location() const;
  Shelf& shelf();
  /// For writing blobs. Call `trim_later` after using it.
  SegmentPool& segments();
  void trim_later();
  [[nodiscard]] wire::DepotCounts counts() const;

  /// Puts the value on the shelf. A worker that couldn't be reached fails at once, until it answers
  /// one of the tries that such fetches set off.
  void fetch(wire::ValueId value, std::uint64_t size_bytes, const wire::Location& from, Done done);
  /// Puts the blob on the scheduler's shelf.
  void push(wire::ValueId value, Blob blob, const wire::Location& scheduler, Done done);
  /// Takes the value off the shelf, and ends any fetch or push of it, whose `done` isn't called.
  void drop(wire::ValueId value);

  /// To be called after each Welcome. Takes the scheduler's addresses, forgets which places
  /// couldn't be reached, and replaces connections that may have gone stale. Their transfers start
  /// again.
  void on_reconnected(const wire::ClusterFile& cluster);

  /// The scheduler passes on what a connection brings after its DepotHello, and its end. Throws
  /// a FormatError for an envelope that is no depot's.
  void on_envelope(wire::PeerId peer, Bytes envelope);
  void on_closed(wire::PeerId peer);

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace kernelcast::store
