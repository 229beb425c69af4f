// Buffers, shared bytes and the checked reader.
#include "support/bytes.hpp"

#include <new>
#include <string>

#include <catch2/catch.hpp>

namespace kernelcast {
namespace {

bool is_aligned(const std::byte* data) {
  return reinterpret_cast<std::uintptr_t>(data) % ByteSink::alignment == 0;
}

}  // namespace

TEST_CASE("A buffer keeps its content and its alignment as it grows") {
  Buffer buffer;
  std::string expected;
  for (std::size_t size = 1; size < 3'000'000; size = (size * 3 / 2) + 1) {
    const std::string piece(size, static_cast<char>('a' + (size % 26)));
    buffer.append(bytes_of(piece));
    expected += piece;
    REQUIRE(is_aligned(buffer.data()));
    REQUIRE((text_of(buffer.span()) == expected));
  }
}

TEST_CASE("A buffer that can't grow throws and keeps its content") {
  Buffer buffer(bytes_of("kept"));
  CHECK_THROWS_AS(buffer.reserve(SIZE_MAX), std::bad_alloc);
  CHECK(text_of(buffer.span()) == "kept");
}

TEST_CASE("Padding is zeros and counts from the given origin") {
  Buffer buffer(bytes_of("xxxxxxxxxxxx"));
  buffer.truncate(4);
  buffer.pad(4);
  CHECK(buffer.size() == 4);
  buffer.pad(4, 3);
  CHECK(text_of(buffer.span()) == std::string("xxxx\0\0\0", 7));
}

TEST_CASE("A reader gets back what was put") {
  Buffer buffer;
  buffer.put<std::uint8_t>(7);
  buffer.pad(8);
  buffer.put(0.0);
  buffer.append(bytes_of("end"));
  buffer.put_at(8, 2.5);

  ByteReader reader(buffer.span());
  CHECK(reader.get<std::uint8_t>() == 7);
  reader.skip_padding(8);
  CHECK(reader.get<double>() == 2.5);
  CHECK_FALSE(reader.done());
  CHECK(text_of(reader.take(3)) == "end");
  CHECK(reader.done());
}

TEST_CASE("A reader refuses to pass the end and stays where it was") {
  ByteReader reader(bytes_of("abc"));
  reader.take(1);
  CHECK_THROWS_WITH(reader.get<std::uint32_t>(),
                    "the data is cut short: 4 bytes were expected at offset 1 of 3");
  CHECK_THROWS_AS(reader.take(SIZE_MAX), FormatError);
  CHECK_THROWS_AS(reader.skip_padding(8), FormatError);
  CHECK(reader.remaining() == 2);
}

TEST_CASE("Bytes take a buffer over without a copy and a slice keeps them alive") {
  Bytes slice;
  {
    Buffer buffer(bytes_of("hello world"));
    const std::byte* const start = buffer.data();
    const Bytes whole(std::move(buffer));
    CHECK(whole.data() == start);
    slice = whole.slice(whole.span().last(5));
  }
  const Buffer reusing_the_memory(bytes_of("-----------"));
  CHECK(slice == Bytes::copy_of(bytes_of("world")));
  CHECK_FALSE(slice == Bytes::copy_of(bytes_of("worlds")));
}

}  // namespace kernelcast
