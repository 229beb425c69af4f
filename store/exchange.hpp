// The transfers on one connection between two depots, whatever carries its notes.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "store/chunk_sender.hpp"
#include "store/segments.hpp"
#include "store/shelf.hpp"

namespace kernelcast::store {

/// A fetch, or with a blob a push.
struct Request {
  TransferId transfer{};
  wire::ValueId value;
  std::uint64_t size_bytes = 0;
  Blob blob;
  wire::Location place;
  bool repeated = false;  ///< It has lost a connection to the scheduler before.
};

/// What all of a depot's connections share.
struct Premises {
  Shelf& shelf;
  SegmentPool& segments;
  /// A request has ended. `blob` is what a fetch brought.
  std::function<void(const Request& request, Blob blob, const std::string& trouble)> on_finished;
  /// Empty if pushes are refused.
  std::function<void(wire::ValueId value, std::uint64_t size_bytes)> on_pushed;
  /// A transfer in chunks is over, so the counts have changed and a segment may be spare.
  std::function<void()> on_moved;
  std::atomic<std::uint64_t> sent_bytes = 0;
  std::atomic<std::uint64_t> received_bytes = 0;
};

class Exchange {
 public:
  /// Only the side that made the connection has requests.
  enum class Side : std::uint8_t { asking, answering };
  enum class Medium : std::uint8_t { descriptors, chunks };
  /// `blob`'s descriptor goes with the note.
  using Send = std::function<void(Buffer note, Blob blob)>;

  Exchange(Premises& premises, Side side, Medium medium, Send send)
      : premises_(premises), side_(side), medium_(medium), send_(std::move(send)) {}

  void start(Request request);
  /// Ends every request for the value without `on_finished`, and any push of it to this depot.
  void drop(wire::ValueId value);
  /// Throws an Error if the connection can't go on.
  void on_note(const Note& note, Descriptor file);

  /// Whether anything is expected of the peer.
  [[nodiscard]] bool busy() const;
  /// Ends every transfer without a word, and returns the requests.
  std::vector<Request> abandon();

 private:
  /// Of brief requests, and again of long ones. Each may hold a descriptor at both ends.
  static constexpr std::size_t most_started = 16;

  struct Arrival {
    Arrival(wire::ValueId name, std::uint64_t size, SegmentPool& pool)
        : value(name), size_bytes(size), sink(pool) {}
    wire::ValueId value;
    std::uint64_t size_bytes;
    SegmentSink sink;
  };

  void advance();
  void begin(Request request);
  void send_chunks();

  void check(const Note& note) const;
  void on_ask(const Note& note);
  void on_offer(const Note& note, Descriptor file);
  void on_shared(const Note& note, Descriptor file);
  void on_chunk(const Note& note);

  void arrived(TransferId transfer, wire::ValueId value, Blob blob);
  /// Tells the peer too.
  void fail(TransferId transfer, const std::string& trouble);
  void finish(TransferId transfer, Blob blob, const std::string& trouble);

  Premises& premises_;
  Side side_;
  Medium medium_;
  Send send_;
  /// Long requests, then brief ones.
  std::array<std::deque<Request>, 2> waiting_;
  std::map<TransferId, Request> started_;
  std::map<TransferId, Arrival> arrivals_;
  ChunkSender sender_;
  std::uint64_t owed_bytes_ = 0;
};

}  // namespace kernelcast::store
