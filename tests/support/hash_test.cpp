// Digests, checksums and random numbers.
#include "support/hash.hpp"

#include <set>

#include <catch2/catch.hpp>

#include "harness/programs.hpp"

namespace kernelcast {

TEST_CASE("A digest is what b2sum gives for 256 bits") {
  const TemporaryFolder folder;
  const std::string content = GENERATE(std::string(), std::string(1000, 'k'));
  const auto path = testing::write_file(folder.path() / "content", content);
  const auto reference = testing::run({"b2sum", {"--length=256", path}});
  CHECK(digest_of(bytes_of(content)).hex() == reference.out.substr(0, 64));
}

TEST_CASE("A digest is read back from exactly 64 hex digits") {
  const Digest digest = digest_of(bytes_of("kernel"));
  const std::string hex = digest.hex();
  CHECK(Digest::from_hex(hex) == digest);
  CHECK_FALSE(Digest::from_hex(""));
  CHECK_FALSE(Digest::from_hex(hex.substr(2)));
  CHECK_FALSE(Digest::from_hex(hex + "00"));
  CHECK_FALSE(Digest::from_hex(hex.substr(0, 62) + "zz"));
  CHECK_FALSE(Digest::from_hex(" " + hex.substr(1)));
}

TEST_CASE("A checksum notices any one flipped bit") {
  Buffer bytes(bytes_of(std::string(300, 'x')));
  std::set<std::uint64_t> seen{checksum_of(bytes.span())};
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    const std::byte mask = std::byte{1} << (bit % 8);
    bytes.data()[bit / 8] ^= mask;
    seen.insert(checksum_of(bytes.span()));
    bytes.data()[bit / 8] ^= mask;
  }
  seen.insert(checksum_of(bytes.span()));
  CHECK(seen.size() == (8 * bytes.size()) + 1);
}

TEST_CASE("Random numbers don't repeat") {
  std::set<std::uint64_t> seen;
  for (int draw = 0; draw < 1000; ++draw) seen.insert(random_u64());
  CHECK(seen.size() == 1000);
}

}  // namespace kernelcast
