// Descriptors, whole files and temporary folders.
#include "support/files.hpp"

#include <atomic>
#include <thread>

#include <catch2/catch.hpp>
#include <fcntl.h>
#include <sys/socket.h>

#include "support/process.hpp"

namespace kernelcast {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

bool is_open(int fd) { return ::fcntl(fd, F_GETFD) != -1; }

std::string text_in(const fs::path& path) { return std::string(text_of(read_file(path).span())); }

std::ptrdiff_t count_entries(const fs::path& folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

}  // namespace

TEST_CASE("A descriptor is closed by its last owner") {
  int number = -1;
  {
    Descriptor second;
    {
      Descriptor first = memory_file("test");
      number = first.get();
      second = std::move(first);
    }
    CHECK(is_open(number));
  }
  CHECK_FALSE(is_open(number));
}

TEST_CASE("A replaced file has the new content and mode and leaves no draft") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "file";
  replace_file(path, bytes_of("a longer first content"));
  replace_file(path, bytes_of("second"), 0600);
  CHECK(text_in(path) == "second");
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  replace_file(path, {});
  CHECK(text_in(path).empty());
  CHECK(count_entries(folder.path()) == 1);
}

TEST_CASE("A file that is being replaced is always read whole") {
  const TemporaryFolder folder;
  const fs::path path = folder.path() / "file";
  const std::string first(100'000, 'a');
  const std::string second(50'000, 'b');
  replace_file(path, bytes_of(first));
  std::atomic<bool> finished = false;
  const std::jthread writer([&] {
    for (int round = 0; round < 200; ++round) {
      replace_file(path, bytes_of(round % 2 == 0 ? second : first));
    }
    finished = true;
  });
  int torn = 0;
  while (!finished) {
    const std::string seen = text_in(path);
    torn += seen == first || seen == second ? 0 : 1;
  }
  CHECK(torn == 0);
}

TEST_CASE("An error about a file names its path and the cause") {
  const TemporaryFolder folder;
  const fs::path missing = folder.path() / "absent/file";
  CHECK_THROWS_WITH(read_file(missing), Contains(missing.string()) && Contains("No such file"));
  CHECK_THROWS_WITH(replace_file(missing, {}), Contains(missing.string()));
  CHECK_THROWS_WITH(read_file(folder.path()), Contains("Is a directory"));

  fs::create_directory(folder.path() / "taken");
  CHECK_THROWS_WITH(replace_file(folder.path() / "taken", bytes_of("x")), Contains("taken"));
  CHECK(count_entries(folder.path()) == 1);
}

TEST_CASE("A stream of unknown length is written and read to its end") {
  std::string content;
  for (int number = 0; number < 300'000; ++number) content += std::to_string(number);
  auto ends = socket_pair(SOCK_STREAM);
  const std::jthread writer([&] {
    write_all(ends.second.get(), bytes_of(content), "the socket");
    ends.second.reset();
  });
  CHECK((text_of(read_all(ends.first.get(), "the socket").span()) == content));
}

TEST_CASE("A file that reports a size of zero is still read") {
  CHECK_THAT(text_in("/proc/self/status"), Contains("Threads:"));
}

TEST_CASE("A temporary folder is private and goes with all that it holds") {
  fs::path path;
  {
    const TemporaryFolder folder;
    path = folder.path();
    CHECK(fs::status(path).permissions() == fs::perms::owner_all);
    const TemporaryFolder inner(path);
    CHECK(inner.path().parent_path() == path);
    replace_file(path / "file", bytes_of("x"));
  }
  CHECK_FALSE(fs::exists(path));
}

}  // namespace kernelcast
