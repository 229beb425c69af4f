#include "store/chunk_sender.hpp"

#include <algorithm>
#include <cerrno>

#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast::store {

// Read rather than mapped, which would fault on each page and count towards this process's memory.
Buffer ChunkSender::Chunk::read() const {
  Buffer note = write_note({NoteKind::chunk, transfer}, size_bytes);
  std::byte* const content = note.extend(size_bytes);
  for (std::size_t filled = 0; filled < size_bytes;) {
    const ssize_t count = ::pread(blob.descriptor(), content + filled, size_bytes - filled,
                                  static_cast<off_t>(offset + filled));
    if (count == 0) throw FormatError("the value's file is cut short");
    if (count < 0 && errno != EINTR) throw_errno("can't read the value");
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  return note;
}

void ChunkSender::add(TransferId transfer, Blob blob) {
  auto& queue = is_brief(blob.size()) ? brief_ : long_;
  queue.push_back({transfer, std::move(blob)});
}

void ChunkSender::remove(TransferId transfer) {
  const auto same = [&](const Source& source) { return source.transfer == transfer; };
  std::erase_if(brief_, same);
  std::erase_if(long_, same);
}

std::optional<ChunkSender::Chunk> ChunkSender::next() {
  if (transfers() == 0) return std::nullopt;
  const bool brief = !brief_.empty() && (long_.empty() || !brief_went_last_);
  // The margin lets a brief transfer start although long ones keep the window full.
  std::size_t limit_bytes = window_bytes + brief_bytes;
  if (brief_.empty()) limit_bytes = narrow_for_bytes_ > 0 ? narrow_window_bytes : window_bytes;
  if (in_flight_bytes_ >= limit_bytes) return std::nullopt;
  brief_went_last_ = brief;
  narrow_for_bytes_ -= std::min<std::uint64_t>(narrow_for_bytes_, chunk_bytes);
  if (brief && !long_.empty()) narrow_for_bytes_ = narrow_stretch_bytes;

  auto& queue = brief ? brief_ : long_;
  Source& source = queue.front();
  Chunk chunk{source.transfer, source.blob, source.sent_bytes,
              std::min<std::uint64_t>(chunk_bytes, source.blob.size() - source.sent_bytes)};
  source.sent_bytes += chunk.size_bytes;
  in_flight_bytes_ += chunk.size_bytes;
  if (source.sent_bytes == source.blob.size()) {
    queue.pop_front();
  } else if (!brief) {
    queue.push_back(std::move(source));
    queue.pop_front();
  }
  return chunk;
}

void ChunkSender::credit(std::uint64_t size_bytes) {
  if (size_bytes > in_flight_bytes_) throw FormatError("a depot gave credit for more than it got");
  in_flight_bytes_ -= size_bytes;
}

}  // namespace kernelcast::store
