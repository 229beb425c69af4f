// Large blocks that are kept for later Buffers.
#include "support/large_blocks.hpp"

#include <cstdlib>

#include <catch2/catch.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include "support/bytes.hpp"

using namespace kernelcast;

namespace {

constexpr std::size_t size_bytes = 4 * large_block_bytes;

Buffer buffer_of(std::size_t capacity) {
  Buffer buffer;
  buffer.reserve(capacity);
  return buffer;
}

/// Frees them.
int count_spares() {
  int count = 0;
  for (; void* block = take_spare_block(size_bytes); ++count) std::free(block);
  return count;
}

}  // namespace

TEST_CASE("a freed block serves one later buffer of about its size") {
  keep_spare_blocks();
  const std::byte* const freed = buffer_of(size_bytes).data();
  const Buffer smaller = buffer_of(size_bytes / 3);
  const Buffer larger = buffer_of(size_bytes * 2);
  const Buffer first = buffer_of(size_bytes);
  const Buffer second = buffer_of(size_bytes);
  release_spare_blocks();
  CHECK(first.data() == freed);
  CHECK(first.empty());
  for (const Buffer* other : {&smaller, &larger, &second}) CHECK(other->data() != freed);
}

TEST_CASE("few blocks are kept and none after their release") {
  const auto free_many = [] {
    std::vector<Buffer> buffers(10);
    for (Buffer& buffer : buffers) buffer.reserve(size_bytes);
  };
  keep_spare_blocks();
  free_many();
  CHECK(count_spares() == 4);
  free_many();
  release_spare_blocks();
  CHECK(count_spares() == 0);
  free_many();
  CHECK(count_spares() == 0);
}

TEST_CASE("a forked child keeps no block") {
  keep_spare_blocks();
  const pid_t child = ::fork();
  if (child == 0) {
    buffer_of(size_bytes);
    ::_exit(count_spares());
  }
  release_spare_blocks();
  int status = -1;
  REQUIRE(::waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}
