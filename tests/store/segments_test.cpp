// Segments: when they are used again, what they take, and what a reader can't do to them.
#include <atomic>
#include <thread>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/mman.h>

#include "blobs.hpp"
#include "harness/surroundings.hpp"
#include "store/mapping.hpp"
#include "support/host.hpp"

namespace kernelcast::testing {
namespace {

using namespace store;
using Catch::Contains;

TEST_CASE("A sink keeps its content however it grows") {
  SegmentPool pool(64 * mib);
  const std::size_t size = GENERATE(0, 5, 200 * kib, 2 * mib, (11 * mib) + 3);
  const std::size_t step = GENERATE(1000, 3 * mib);
  const bool expected = GENERATE(false, true);
  Buffer content;
  while (content.size() < size)
    content.append(bytes_of(std::to_string(content.size()) + std::string(500, '.')));
  content.truncate(size);
  SegmentSink sink(pool);
  for (int round = 0; round < 3; ++round) {
    if (expected) sink.expect(size);
    while (sink.size() < size)
      sink.append(content.span().subspan(sink.size(), std::min(step, size - sink.size())));
    const Blob blob = sink.seal();
    CHECK(sink.empty());
    CHECK(blob.in_memory());
    CHECK((text_of(blob.map().span()) == text_of(content.span())));
    CHECK(taken_bytes(blob.descriptor()) <= round_up(size, page_bytes()));
  }
}

TEST_CASE("A segment is used again only for a similar size and gives back what is left") {
  SegmentPool pool(64 * mib);
  const ino_t large = inode_of(blob_of(pool, 8 * mib, 'a'));
  CHECK(inode_of(blob_of(pool, mib, 'b')) != large);
  SegmentSink sink(pool);
  sink.put(std::int64_t{7});
  std::memset(sink.extend(5 * mib), 'c', 5 * mib);
  const Blob similar = sink.seal();
  CHECK(inode_of(similar) == large);
  CHECK(ByteReader(similar.map().span()).get<std::int64_t>() == 7);
  CHECK(taken_bytes(similar.descriptor()) == (5 * mib) + page_bytes());
}

TEST_CASE("Segments that nobody reads take no more than the pool may spare") {
  SegmentPool pool(5 * mib);
  std::vector<Descriptor> files;
  {
    std::vector<Blob> blobs;
    while (blobs.size() < 4) {
      files.push_back(reopen_to_read(blobs.emplace_back(blob_of(pool, 2 * mib, 'a')).descriptor()));
    }
  }
  const auto taken = [&] {
    std::size_t bytes = 0;
    for (const Descriptor& file : files) bytes += taken_bytes(file.get());
    return bytes;
  };
  const Blob next = blob_of(pool, 200 * kib, 'b');
  CHECK(taken() == 4 * mib);
  pool.trim();
  CHECK(pool.empty());
  CHECK(taken() == 0);
  CHECK(is_all(next.map().span(), 'b'));
}

TEST_CASE("A cached mapping serves the segment's next blob and holds neither it nor its pages") {
  SegmentPool pool(64 * mib);
  MappingCache cache(64 * mib);
  Blob blob = blob_of(pool, 4 * mib, 'a');
  const Bytes first = cache.map(blob);
  const Descriptor file = reopen_to_read(blob.descriptor());
  blob = {};
  blob = blob_of(pool, 3 * mib, 'b');
  CHECK(cache.map(blob).data() == first.data());
  CHECK(cache.map(blob).size() == 3 * mib);
  CHECK(is_all(cache.map(blob).span(), 'b'));
  blob = {};
  blob = blob_of(pool, 5 * mib, 'c');
  CHECK(is_all(cache.map(blob).span(), 'c'));
  blob = {};
  pool.trim();
  CHECK_FALSE(cache.empty());
  CHECK(taken_bytes(file.get()) == 0);
}

TEST_CASE("A mapping cache keeps nothing larger than its limit") {
  MappingCache cache(mib);
  const Blob blob = blob_of(2 * mib, 'a');
  CHECK(is_all(cache.map(blob).span(), 'a'));
  CHECK(cache.empty());
}

TEST_CASE("Neither a reader nor the maker can change a blob") {
  SegmentPool pool(64 * mib);
  SegmentSink sink(pool);
  std::byte* const written = sink.extend(4 * mib);
  std::memset(written, 'a', 4 * mib);
  const Blob blob = sink.seal();
  const Bytes mapped = blob.map();
  CHECK(::mprotect(const_cast<std::byte*>(mapped.data()), 1, PROT_READ | PROT_WRITE) == -1);
  CHECK(::ftruncate(blob.descriptor(), 0) == -1);
  CHECK(::write(blob.descriptor(), "b", 1) == -1);
  const Descriptor zeros(::open("/dev/zero", O_RDONLY | O_CLOEXEC));
  CHECK(::read(zeros.get(), written, 1) == -1);
  const auto own = blob.map_private();
  own.get()[mib] = std::byte{'b'};
  CHECK(is_all(mapped.span(), 'a'));
}

#ifndef __SANITIZE_THREAD__  // Its shadow of what is read counts as private memory.
TEST_CASE("A private mapping copies only the pages that are written") {
  const Blob blob = blob_of(32 * mib, 'a');
  const std::size_t before = private_bytes();
  const auto own = blob.map_private();
  CHECK(is_all({own.get(), blob.size()}, 'a'));
  own.get()[5] = std::byte{'b'};
  CHECK(private_bytes() < before + (8 * mib));
}
#endif

TEST_CASE("A file that is shorter than its value is no blob") {
  CHECK_THROWS_AS(Blob(memory_file("short"), 1), FormatError);
  CHECK_THROWS_AS(Blob(Descriptor(), 0), FormatError);
}

TEST_CASE("A value that there is no room for is a LimitError and the sink stays usable") {
  SegmentPool pool(0);
  SegmentSink sink(pool);
  std::memset(sink.extend(mib), 'a', mib);
  SECTION("in memory") {
    CHECK_THROWS_WITH(sink.extend(std::size_t{1} << 45),
                      Contains("a value of 32T") && Contains("free some memory"));
  }
  SECTION("within the limit on files") {
    const Limit limit(RLIMIT_FSIZE, 2 * mib);
    CHECK_THROWS_AS(sink.extend(3 * mib), LimitError);
  }
  SECTION("among the descriptors") {
    const Limit limit(RLIMIT_NOFILE, 0);
    CHECK_THROWS_AS(sink.seal(), LimitError);
  }
  CHECK(is_all(sink.seal().map().span(), 'a'));
}

TEST_CASE("Threads that share a pool never get each other's bytes") {
  SegmentPool pool(4 * mib);
  std::atomic<int> wrong = 0;
  {
    std::vector<std::jthread> threads;
    for (const char letter : {'a', 'b', 'c'}) {
      threads.emplace_back([&, letter] {
        for (std::size_t round = 0; round < 200; ++round) {
          const Bytes mapped = blob_of(pool, (128 + round) * kib, letter).map();
          if (round % 50 == 0) pool.trim();
          if (!is_all(mapped.span(), letter)) ++wrong;
        }
      });
    }
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace kernelcast::testing
