// A large value's bytes, in a file that any process of the host can map.
#pragma once

#include <cstdint>
#include <memory>

#include "support/bytes.hpp"
#include "support/files.hpp"

namespace kernelcast::store {

/// The start of a file that never changes, in memory or on disk. Cheap to copy, and safe to use
/// from many threads.
///
/// Its descriptor is read-only and holds a shared `flock`. Linux keeps that lock as long as
/// any copy of the descriptor or any mapping made from it lasts, in whichever process: a forked
/// one, or one that has yet to receive it. So a segment's maker can tell, unasked, when nobody
/// reads it.
class Blob {
 public:
  Blob() = default;
  /// `file` is another blob's descriptor, or is read-only and is never written again. Throws a
  /// FormatError if it is shorter than `size_bytes`.
  Blob(Descriptor file, std::uint64_t size_bytes);

  explicit operator bool() const { return state_ != nullptr; }
  [[nodiscard]] std::uint64_t size() const;
  /// To send over a Unix socket.
  [[nodiscard]] int descriptor() const;
  [[nodiscard]] bool in_memory() const;
  /// Whether this process has another copy of it.
  [[nodiscard]] bool shared() const { return state_.use_count() > 1; }

  /// A read-only mapping, which needs no descriptor to stay open. Throws a LimitError.
  [[nodiscard]] Bytes map() const;
  /// Likewise, but writable: a page that is written becomes this mapping's own.
  [[nodiscard]] std::shared_ptr<std::byte> map_private() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace kernelcast::store
