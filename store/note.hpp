// What depots say to each other. Each envelope or datagram is one note.
#pragma once

#include <cstdint>

#include "support/bytes.hpp"
#include "wire/location.hpp"

namespace kernelcast::store {

/// Chosen by the depot that made the connection, and never used again by it.
enum class TransferId : std::uint64_t {};

enum class NoteKind : std::uint8_t {
  ask = 0,     ///< Starts a fetch. On one host `shared` answers it, and otherwise chunks do.
  offer = 1,   ///< Starts a push. On one host it has the descriptor, and otherwise chunks follow.
  shared = 2,  ///< With the descriptor.
  chunk = 3,   ///< The next bytes of the value follow the head.
  credit = 4,  ///< `size_bytes` more of this connection's chunks have arrived, wanted or not.
  taken = 5,   ///< What was pushed is on the shelf.
  failed = 6,  ///< Ends a transfer from either side. The reason follows as text.
  ended = 7,   ///< Ends the connection. Likewise.
};

struct [[gnu::packed]] NoteHead {
  NoteKind kind{};
  TransferId transfer{};
  wire::ClientId client{};
  wire::TaskId task = 0;
  std::uint64_t size_bytes = 0;
};

struct Note {
  NoteKind kind{};
  TransferId transfer{};
  wire::ValueId value;
  std::uint64_t size_bytes = 0;
  ByteSpan content;
};

constexpr std::size_t max_reason_bytes = 1024;

/// With room for `spare_bytes` more of content.
Buffer write_note(const Note& note, std::size_t spare_bytes = 0);
/// A `failed` or an `ended`. A long reason is cut short.
Buffer write_reason(NoteKind kind, TransferId transfer, std::string_view reason);
/// Points into `bytes`. Throws FormatError.
Note read_note(ByteSpan bytes);

}  // namespace kernelcast::store
