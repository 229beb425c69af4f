#include "wire/keys.hpp"

#include <array>

#include <zmq.h>

#include "support/bytes.hpp"

namespace kernelcast::wire {
namespace {

constexpr std::size_t key_characters = 40;
using KeyText = std::array<char, key_characters + 1>;

}  // namespace

KeyPair KeyPair::generate() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) {
    throw ClusterError("this build of ZeroMQ has no CURVE encryption");
  }
  return {public_key.data(), secret_key.data()};
}

KeyPair KeyPair::from_secret(const std::string& secret_key) {
  KeyText public_key{};
  if (!is_key(secret_key) || zmq_curve_public(public_key.data(), secret_key.c_str()) != 0) {
    throw FormatError("a key is not 40 characters of Z85");
  }
  return {public_key.data(), secret_key};
}

bool is_key(const std::string& text) { return !decode_key(text).empty(); }

std::string decode_key(const std::string& key) {
  std::array<std::uint8_t, 32> bytes{};
  if (key.size() != key_characters || key.find('\0') != std::string::npos ||
      zmq_z85_decode(bytes.data(), key.c_str()) == nullptr) {
    return {};
  }
  return {bytes.begin(), bytes.end()};
}

}  // namespace kernelcast::wire
