// Memoized results on disk: their format, damage, size and trust.
#include "store/memo.hpp"

#include <catch2/catch.hpp>

#include "blobs.hpp"
#include "harness/programs.hpp"
#include "harness/surroundings.hpp"
#include "store/memo_file.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;
using namespace store;
using Catch::Contains;

Digest key(int number) { return memo_key({}, {}, bytes_of(std::to_string(number))); }

struct Memo {
  [[nodiscard]] fs::path file(int number) const {
    return memo_folder(cache) / memo_name(key(number));
  }
  [[nodiscard]] std::string content(int number) const {
    return std::string(text_of(read_file(file(number)).span()));
  }
  void keep(int number, const std::string& results) { memo.store(key(number), bytes_of(results)); }
  std::string load(int number) {
    const auto blob = memo.load(key(number));
    return blob ? std::string(text_of(blob->map().span())) : "missing";
  }

  TemporaryFolder folder;
  fs::path cache = folder.path() / "cache";
  MemoStore memo{cache};
  Warnings warnings;
};

TEST_CASE_METHOD(Memo, "A result is there for a later store and is private") {
  const std::string results = GENERATE(as<std::string>(), "", "results");
  CHECK(load(1) == "missing");
  MemoStore(cache).store(key(1), bytes_of(results));
  CHECK(load(1) == results);
  CHECK(load(2) == "missing");
  CHECK(fs::status(file(1)).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(fs::status(memo_folder(cache)).permissions() == fs::perms::owner_all);
  CHECK(warnings.count() == 0);
}

TEST_CASE_METHOD(Memo, "A file of format 1 is read and is what gets written") {
  const Buffer sample = read_file(KERNELCAST_SOURCE_DIR "/tests/store/format_1.memo");
  keep(1, "the first format");
  CHECK(content(1) == text_of(sample.span()));
  replace_file(file(1), sample.span(), 0600);
  CHECK(load(1) == "the first format");
}

TEST_CASE_METHOD(Memo, "A result with any byte changed or missing is removed") {
  keep(1, "results");
  const std::string sound = content(1);
  for (std::size_t index = 0; index < sound.size(); ++index) {
    std::string changed = sound;
    changed[index] ^= 1;
    for (const std::string& damaged : {changed, sound.substr(0, index)}) {
      replace_file(file(1), bytes_of(damaged), 0600);
      REQUIRE(load(1) == "missing");
      REQUIRE_FALSE(fs::exists(file(1)));
    }
  }
  CHECK_THAT(warnings.text(), Contains("its checksum is wrong") &&
                                  Contains("its format is 0, not 1") &&
                                  Contains("another entry's key"));
}

TEST_CASE_METHOD(Memo, "Results that others could have written are not used") {
  keep(1, "results");
  const std::array paths{file(1), memo_folder(cache), cache};
  fs::permissions(paths.at(GENERATE(0, 1, 2)), fs::perms::others_write, fs::perm_options::add);
  CHECK(load(1) == "missing");
  CHECK(load(1) == "missing");
  CHECK(warnings.count() == 1);
  CHECK_THAT(warnings.text(), Contains("other users can write"));
}

TEST_CASE_METHOD(Memo, "A folder that can't be made is one warning") {
  write_file(cache, "a file");
  keep(1, "results");
  keep(2, "results");
  CHECK(load(1) == "missing");
  CHECK(warnings.count() == 1);
}

TEST_CASE_METHOD(Memo,
                 "The least recently used results make room and stay valid for their readers") {
  const Setting size("KERNELCAST_MEMO_SIZE", "350K");
  for (const int number : {1, 2, 3}) keep(number, std::string(100 * kib, 'a'));
  const Bytes mapped = memo.load(key(2))->map();
  for (const int number : {1, 2, 3}) {
    fs::last_write_time(file(number),
                        fs::file_time_type::clock::now() - std::chrono::hours(9 - number));
  }
  CHECK(memo.load(key(1)));
  keep(4, std::string(100 * kib, 'b'));
  CHECK_FALSE(memo.load(key(2)));
  for (const int number : {1, 3, 4}) CHECK(memo.load(key(number)));
  CHECK(is_all(mapped.span(), 'a'));
}

TEST_CASE_METHOD(Memo, "A result over the limit is not kept and pushes none out") {
  const Setting size("KERNELCAST_MEMO_SIZE", "64K");
  keep(1, "small");
  keep(2, std::string(64 * kib, 'a'));
  CHECK(load(1) == "small");
  CHECK(load(2) == "missing");
  CHECK_THAT(warnings.text(), Contains("doesn't fit in KERNELCAST_MEMO_SIZE, 64K"));
}

TEST_CASE("A key depends on the kernel and its libraries and the call") {
  const Digest one = digest_of(bytes_of("one"));
  CHECK(memo_key(one, {}, {}) != memo_key({}, {}, {}));
  CHECK(memo_key({}, one, {}) != memo_key({}, {}, {}));
  CHECK(memo_key({}, one, {}) != memo_key(one, {}, {}));
  CHECK(key(1) != key(2));
}

TEST_CASE("A content digest begins with the published XXH3-128") {
  CHECK(content_digest({}).hex() == "99aa06d3014798d86001c324468d497f" + std::string(32, '0'));
}

}  // namespace
}  // namespace kernelcast::testing
