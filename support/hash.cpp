#include "support/hash.hpp"

#include <sodium.h>
#include <xxhash.h>

namespace kernelcast {
namespace {

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  if (!started) throw Error("libsodium could not start");
}

}  // namespace

std::string Digest::hex() const {
  std::array<char, 65> text{};
  return sodium_bin2hex(text.data(), text.size(), bytes.data(), bytes.size());
}

std::optional<Digest> Digest::from_hex(std::string_view text) {
  Digest digest;
  if (text.size() != 2 * digest.bytes.size() ||
      sodium_hex2bin(digest.bytes.data(), digest.bytes.size(), text.data(), text.size(), nullptr,
                     nullptr, nullptr) != 0) {
    return std::nullopt;
  }
  return digest;
}

Digest digest_of(ByteSpan bytes) {
  start_sodium();
  Digest digest;
  crypto_generichash(digest.bytes.data(), digest.bytes.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr,
                     0);
  return digest;
}

std::uint64_t checksum_of(ByteSpan bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::uint64_t random_u64() {
  start_sodium();
  std::uint64_t value = 0;
  randombytes_buf(&value, sizeof value);
  return value;
}

}  // namespace kernelcast
