// The shelf: what it spills, when, and what it does without a disk.
#include "store/shelf.hpp"

#include <atomic>

#include <catch2/catch.hpp>

#include "blobs.hpp"
#include "harness/programs.hpp"
#include "harness/surroundings.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::testing {
namespace {

using namespace store;
using Catch::Contains;

wire::ValueId name(std::uint64_t number) { return {{}, number}; }

char letter_of(std::uint64_t number) { return static_cast<char>('a' + (number % 26)); }

struct Shelving {
  void open(std::uint64_t memory_bytes) {
    shelf.emplace(Shelf::Options{memory_bytes, spill_folder, [this] { ++spills; }});
  }
  void add(std::uint64_t number, std::size_t size_bytes) {
    shelf->add(name(number), blob_of(size_bytes, letter_of(number)));
  }
  bool settles() {
    return eventually([&] { return !shelf->crowded(); });
  }
  bool has(std::uint64_t number) {
    return is_all(shelf->find(name(number)).map().span(), letter_of(number));
  }
  /// By its file, since the folder may itself be in memory.
  ino_t file_of(std::uint64_t number) { return inode_of(shelf->find(name(number))); }

  TemporaryFolder folder;
  std::filesystem::path spill_folder = folder.path() / "spill";
  std::atomic<int> spills = 0;
  std::optional<Shelf> shelf;
};

TEST_CASE_METHOD(Shelving, "A shelf counts what is added and replaced and erased") {
  open(0);
  add(1, mib);
  add(2, mib);
  add(1, 3 * mib);
  CHECK(shelf->counts().memory_bytes == 4 * mib);
  shelf->erase(name(2));
  shelf->erase(name(9));
  CHECK_FALSE(shelf->find(name(2)));
  CHECK(shelf->counts() == wire::DepotCounts{3 * mib, 0});
  CHECK_FALSE(shelf->crowded());
}

TEST_CASE_METHOD(Shelving, "The least recently used value that nobody holds is spilled first") {
  open(3 * mib);
  for (const int number : {1, 2, 3}) add(number, mib);
  const Blob held = shelf->find(name(3));
  const ino_t second = file_of(2);
  const ino_t first = file_of(1);
  add(4, mib);
  REQUIRE(eventually([&] { return spills == 1; }));
  CHECK(shelf->counts() == wire::DepotCounts{3 * mib, mib});
  CHECK(file_of(1) == first);
  CHECK(file_of(2) != second);
  CHECK(file_of(3) == inode_of(held));
  CHECK(has(2));
  CHECK(std::filesystem::is_empty(spill_folder));
}

TEST_CASE_METHOD(Shelving, "One value over the limit is spilled even if it is held") {
  open(mib);
  const Blob held = blob_of((20 * mib) + 5, letter_of(1));
  shelf->add(name(1), held);
  REQUIRE(settles());
  CHECK(shelf->counts() == wire::DepotCounts{0, held.size()});
  CHECK(has(1));
  shelf->erase(name(1));
  CHECK(shelf->counts() == wire::DepotCounts{});
}

TEST_CASE_METHOD(Shelving, "Values that are replaced while they spill keep their latest content") {
  open(mib);
  for (std::uint64_t round = 0; round < 40; ++round) {
    shelf->add(name(0), blob_of(2 * mib, letter_of(round)));
    REQUIRE(is_all(shelf->find(name(0)).map().span(), letter_of(round)));
  }
  REQUIRE(settles());
  CHECK(shelf->counts() == wire::DepotCounts{0, 2 * mib});
  CHECK(is_all(shelf->find(name(0)).map().span(), letter_of(39)));
}

TEST_CASE_METHOD(Shelving, "A shelf holds more values than the process may have descriptors") {
  const Limit limit(RLIMIT_NOFILE, 64);
  open(GENERATE(0, 100 * kib));
  constexpr std::uint64_t count = 150;
  for (std::uint64_t number = 0; number < count; ++number) {
    add(number, (10 * kib) + number);
    REQUIRE(settles());
  }
  for (std::uint64_t number = 0; number < count; number += 2) shelf->erase(name(number));
  for (std::uint64_t number = 1; number < count; number += 2) {
    CHECK(has(number));
    REQUIRE(settles());
    CHECK(has(number));
  }
  for (std::uint64_t number = 1; number < count; number += 2) shelf->erase(name(number));
  CHECK(shelf->counts() == wire::DepotCounts{});
}

TEST_CASE_METHOD(Shelving, "A disk that takes nothing is one warning and work goes on") {
  const Warnings warnings;
  const Blob first = blob_of(2 * mib, letter_of(1));
  const Blob second = blob_of(2 * mib, letter_of(2));
  std::optional<Limit> limit;
  SECTION("for want of a folder") { write_file(spill_folder, "a file"); }
  SECTION("for want of room") { limit.emplace(RLIMIT_FSIZE, mib); }
  open(mib);
  shelf->add(name(1), first);
  REQUIRE(eventually([&] { return spills == 1; }));
  shelf->add(name(2), second);
  limit.reset();
  CHECK_FALSE(shelf->crowded());
  CHECK(has(1));
  CHECK(has(2));
  CHECK(warnings.count() == 1);
  CHECK_THAT(warnings.text(), Contains("can't spill values to " + spill_folder.string()));
}

TEST_CASE_METHOD(Shelving, "A shelf without a folder is never crowded") {
  spill_folder.clear();
  open(mib);
  add(1, 2 * mib);
  CHECK_FALSE(shelf->crowded());
  CHECK(shelf->counts().memory_bytes == 2 * mib);
}

}  // namespace
}  // namespace kernelcast::testing
