#include "client/printed.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace kernelcast::detail {

void Printed::add(std::int64_t first_row, std::string_view text) {
  std::string& piece = pieces_[first_row];
  // It has run again, since its result was lost on the way.
  kept_bytes_ -= piece.size();
  piece = text;
  kept_bytes_ += text.size();
  while (kept_bytes_ > most_bytes) {
    const auto last = std::prev(pieces_.end());
    const std::size_t cut_bytes = std::min(kept_bytes_ - most_bytes, last->second.size());
    last->second.resize(last->second.size() - cut_bytes);
    last->second.shrink_to_fit();
    if (last->second.empty()) pieces_.erase(last);
    kept_bytes_ -= cut_bytes;
    dropped_bytes_ += cut_bytes;
  }
}

std::string Printed::text() const {
  std::string text;
  text.reserve(kept_bytes_);
  for (const auto& [row, piece] : pieces_) text += piece;
  if (dropped_bytes_ > 0) text += fmt::format("\n[{} more bytes were printed]\n", dropped_bytes_);
  return text;
}

}  // namespace kernelcast::detail
