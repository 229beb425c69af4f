// What pretended kernels are asked to do, and the values that they give.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <string>
#include <vector>

#include "simulator/dice.hpp"
#include "store/blob.hpp"
#include "support/hash.hpp"

namespace kernelcast::simulator {

enum class Conduct : std::uint8_t {
  sound,
  raises,
  crashes,
  crashes_once,
  hangs,
  kills_worker,
};

/// The last argument of a call, or of a map's row. It says what the kernel does with that call.
struct Errand {
  std::uint32_t salt = 0;
  std::uint8_t kernel = 0;  ///< The one that it is meant for.
  Conduct conduct = Conduct::sound;
  std::uint8_t length = 0;  ///< A place in `run_times`.
  std::uint8_t large = 0;   ///< 1 if its result is.

  [[nodiscard]] std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(*this); }
  /// What a failure that it raises says.
  [[nodiscard]] std::string complaint() const;
};

constexpr std::array<Duration, 6> run_times{1us, 150us, 5ms, 300ms, 8s, 30s};

/// `rows` is as in a TaskRecord.
std::vector<Errand> errands_in(ByteSpan arguments, std::uint32_t rows);

/// A value. Past its head it is all zeros, which makes large ones cheap.
struct Content {
  static constexpr std::size_t head_bytes = 1024;

  static Content of(ByteSpan bytes);
  static Content of(const store::Blob& blob);
  /// Zeros fill it up to `least_bytes`.
  static Content of(std::span<const std::uint64_t> words, std::size_t least_bytes);

  [[nodiscard]] std::uint64_t fingerprint() const;
  [[nodiscard]] Digest digest() const;
  [[nodiscard]] Buffer bytes() const;

  std::string head;
  std::size_t size_bytes = 0;
};

/// Tells apart what differs in `bits`, for less than a real hash costs.
inline Digest digest_for(std::uint64_t bits) {
  return std::bit_cast<Digest>(std::array<std::uint64_t, 4>{bits, 1, 1, 1});
}

/// `inputs` are fingerprints.
std::uint64_t answer_to(Errand errand, std::span<const std::uint64_t> inputs);

/// Makes real blobs, and knows which of them anybody still has.
class Blobs {
 public:
  store::Blob make(const Content& content);
  std::size_t in_use();

 private:
  std::vector<store::Blob> made_;
};

}  // namespace kernelcast::simulator
