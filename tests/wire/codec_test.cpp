// Plain structs as msgpack.
#include "wire/codec.hpp"

#include <limits>
#include <random>

#include <catch2/catch.hpp>

#include "support/failure.hpp"
#include "support/hash.hpp"

namespace kernelcast {
namespace {

struct Sample {
  bool flag = false;
  std::int64_t least = 0;
  std::uint64_t most = 0;
  double share = 0;
  std::string text;
  Bytes bytes;
  Digest digest;
  std::optional<std::int32_t> maybe;
  std::vector<Failure> failures;

  auto fields() { return std::tie(flag, least, most, share, text, bytes, digest, maybe, failures); }
  bool operator==(const Sample&) const = default;
};

Sample full_sample() {
  return {true,
          std::numeric_limits<std::int64_t>::min(),
          std::numeric_limits<std::uint64_t>::max(),
          0.1,
          std::string("a\0b", 3),
          Bytes::copy_of(bytes_of("\xff\xfe")),
          digest_of(bytes_of("x")),
          -7,
          {{FailureKind::timeout, "late", 3}, {FailureKind::limit, ""}}};
}

struct Older {
  int first = 0;
  auto fields() { return std::tie(first); }
};

struct Newer {
  int first = 0;
  std::string second;
  auto fields() { return std::tie(first, second); }
};

template <class T>
Buffer encoded(const T& value) {
  Buffer bytes;
  codec::encode(bytes, value);
  return bytes;
}

template <class To, class From>
To converted(const From& value) {
  return codec::decode<To>(encoded(value).span());
}

}  // namespace

TEST_CASE("A struct with every kind of field survives encoding") {
  CHECK(converted<Sample>(full_sample()) == full_sample());
  CHECK(converted<Sample>(Sample{}) == Sample{});
}

TEST_CASE("A float with a whole value is still read as a float") {
  const double value = GENERATE(2.0, -3.0, 1e19, 1e300, std::numeric_limits<double>::infinity());
  CHECK(converted<double>(value) == value);
}

TEST_CASE("A reader passes over fields that it doesn't know but needs those that it does") {
  CHECK(converted<Older>(Newer{5, "more"}).first == 5);
  CHECK_THROWS_AS(converted<Newer>(Older{5}), FormatError);
}

TEST_CASE("A field of another type or beyond its range is refused") {
  CHECK(converted<std::uint8_t>(255) == 255);
  CHECK_THROWS_AS(converted<std::uint8_t>(256), FormatError);
  CHECK_THROWS_AS(converted<std::uint64_t>(-1), FormatError);
  CHECK_THROWS_AS(converted<int>(0.5), FormatError);
  CHECK_THROWS_AS(converted<bool>(1), FormatError);
  CHECK_THROWS_AS(converted<std::string>(Bytes::copy_of(bytes_of("x"))), FormatError);
  CHECK_THROWS_AS(converted<Bytes>(std::string("x")), FormatError);
  CHECK_THROWS_AS(converted<Digest>(std::vector{Bytes::copy_of(bytes_of("short"))}), FormatError);
}

TEST_CASE("A message that is cut short or has bytes after its end is refused") {
  Buffer bytes = encoded(full_sample());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(codec::decode<Sample>(bytes.span().first(size)), FormatError);
  }
  bytes.put('\0');
  CHECK_THROWS_WITH(codec::decode<Sample>(bytes.span()), Catch::Contains("after its end"));
}

TEST_CASE("A message that claims billions of items or nests without end is refused") {
  CHECK_THROWS_WITH(codec::parse(bytes_of("\xdd\xff\xff\xff\xff")), Catch::Contains("array size"));
  CHECK_THROWS_WITH(codec::parse(bytes_of("\xdf\xff\xff\xff\xff")), Catch::Contains("map size"));
  CHECK_THROWS_WITH(codec::parse(bytes_of(std::string(1000, '\x91') + '\1')),
                    Catch::Contains("depth"));
}

TEST_CASE("A field too long for msgpack is a limit error") {
  CHECK_THROWS_AS(codec::length_of(std::size_t{1} << 32), LimitError);
}

TEST_CASE("A message with random damage is read or else refused with a format error") {
  std::mt19937 random(Catch::rngSeed());
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Buffer bytes = encoded(full_sample());
    bytes.data()[random() % bytes.size()] = static_cast<std::byte>(random());
    try {
      codec::decode<Sample>(bytes.span());
    } catch (const FormatError&) {
      ++refused;
    }
  }
  CHECK(refused > 500);
}

}  // namespace kernelcast
