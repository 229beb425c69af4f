// The CURVE keys that authenticate and encrypt every TCP connection.
#pragma once

#include <string>

namespace kernelcast::wire {

/// Each half is 40 characters of Z85.
struct KeyPair {
  std::string public_key;
  std::string secret_key;

  static KeyPair generate();
  /// Throws FormatError if `secret_key` is no key.
  static KeyPair from_secret(const std::string& secret_key);
};

bool is_key(const std::string& text);

/// The 32 bytes of a key.
std::string decode_key(const std::string& key);

}  // namespace kernelcast::wire
