// Decides which chunk one connection sends next, and when.
#pragma once

#include <deque>
#include <optional>

#include "store/blob.hpp"
#include "store/note.hpp"

namespace kernelcast::store {

/// One chunk's encryption is the longest that it keeps ZeroMQ's thread from other connections.
constexpr std::size_t chunk_bytes = 120 << 10;
/// What may be on its way without credit, and so what a new transfer waits behind.
constexpr std::size_t window_bytes = 16 * chunk_bytes;
/// Where one brief transfer came more may follow, so for a stretch the window is narrow.
constexpr std::size_t narrow_window_bytes = 2 * chunk_bytes;
constexpr std::size_t narrow_stretch_bytes = 128 * chunk_bytes;
/// A receiver gives credit once it owes this much.
constexpr std::size_t credit_step_bytes = chunk_bytes;

constexpr std::size_t brief_bytes = 8 * chunk_bytes;
/// Whether a transfer is short enough to be kept from waiting for long ones.
constexpr bool is_brief(std::uint64_t size_bytes) { return size_bytes <= brief_bytes; }

/// Long transfers take turns with each other. Brief ones, in their order, get every other turn.
class ChunkSender {
 public:
  struct Chunk {
    TransferId transfer{};
    Blob blob;
    std::uint64_t offset = 0;
    std::size_t size_bytes = 0;

    /// The note that carries it. Throws an Error if the blob can't be read.
    [[nodiscard]] Buffer read() const;
  };

  void add(TransferId transfer, Blob blob);
  void remove(TransferId transfer);
  [[nodiscard]] std::size_t transfers() const { return brief_.size() + long_.size(); }

  /// Empty if there is nothing to send, or no credit.
  std::optional<Chunk> next();
  /// Throws a FormatError for more than was sent.
  void credit(std::uint64_t size_bytes);

 private:
  struct Source {
    TransferId transfer{};
    Blob blob;
    std::uint64_t sent_bytes = 0;
  };

  std::deque<Source> brief_;
  std::deque<Source> long_;
  bool brief_went_last_ = false;
  std::uint64_t in_flight_bytes_ = 0;
  std::uint64_t narrow_for_bytes_ = 0;
};

}  // namespace kernelcast::store
