// Bytes and texts stored after their length, so that a sequence of them reads back one way only.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast::blocks {

inline void put_block(ByteSink& sink, ByteSpan bytes) {
  sink.put<std::uint64_t>(bytes.size());
  sink.append(bytes);
}

inline void put_text(ByteSink& sink, std::string_view text) { put_block(sink, bytes_of(text)); }

inline void put_texts(ByteSink& sink, const std::vector<std::string>& texts) {
  sink.put<std::uint64_t>(texts.size());
  for (const auto& text : texts) put_text(sink, text);
}

inline ByteSpan take_block(ByteReader& reader) { return reader.take(reader.get<std::uint64_t>()); }

inline std::string take_text(ByteReader& reader) {
  return std::string(text_of(take_block(reader)));
}

inline std::vector<std::string> take_texts(ByteReader& reader) {
  std::vector<std::string> texts;
  for (auto left = reader.get<std::uint64_t>(); left > 0; --left) {
    texts.push_back(take_text(reader));
  }
  return texts;
}

}  // namespace kernelcast::blocks
