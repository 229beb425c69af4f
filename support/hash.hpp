// Hashes for identity and for detecting damage, and random numbers that can't be guessed.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "support/bytes.hpp"

namespace kernelcast {

/// A BLAKE2b hash of 256 bits.
struct Digest {
  std::array<std::uint8_t, 32> bytes{};

  /// 64 hex digits, in lower case.
  [[nodiscard]] std::string hex() const;
  /// Empty unless `text` is exactly 64 hex digits.
  static std::optional<Digest> from_hex(std::string_view text);

  auto fields() { return std::tie(bytes); }
  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(ByteSpan bytes);

/// XXH3: fast, and good against accidents only.
std::uint64_t checksum_of(ByteSpan bytes);

std::uint64_t random_u64();

}  // namespace kernelcast
