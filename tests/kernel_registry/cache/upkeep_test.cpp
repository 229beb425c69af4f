// The cache's size, and `kernelcast cache`.
#include <fstream>
#include <future>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "host.hpp"
#include "kernel_registry/cache_folder.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Catch::Contains;

void age(const fs::path& file, std::chrono::seconds span) {
  fs::last_write_time(file, fs::file_time_type::clock::now() - span);
}

/// Entries of all kinds, each of which takes one block.
struct Shelf : Host {
  Shelf() = default;
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() { ::unsetenv("KERNELCAST_CACHE_SIZE"); }

  static void limit(const char* size) { ::setenv("KERNELCAST_CACHE_SIZE", size, 1); }
  static std::string name(int number) {
    constexpr std::array endings{".define", ".bind", ".history", ".native"};
    return fmt::format("{:064x}{}", number, endings.at(number % endings.size()));
  }

  /// A higher number has been used more recently.
  void add(int first, int count) {
    for (int number = first; number < first + count; ++number) {
      REQUIRE(entries.store(name(number), {}, bytes_of("content")).empty());
      age(cache / name(number), std::chrono::seconds(5000 - number));
    }
  }

  [[nodiscard]] bool has(int number) const { return fs::exists(cache / name(number)); }
  [[nodiscard]] std::size_t count() const {
    return files(".define").size() + files(".bind").size() + files(".history").size() +
           files(".native").size();
  }

  CacheFolder entries{cache};
};

}  // namespace

TEST_CASE("Sizes are read in powers of 1024 and anything else is refused") {
  CHECK(parse_size("0", "") == 0);
  CHECK(parse_size("4096", "") == 4096);
  CHECK(parse_size("500M", "") == 500U << 20);
  CHECK(parse_size("1.5 GiB", "") == 3U << 29);
  CHECK(parse_size("2kb", "") == 2048);
  for (const char* text : {"", "M", "-1", "5X", "1MM", "nan", "inf", "1e3", "99999999999T"}) {
    CHECK_THROWS_WITH(parse_size(text, "--max-size"), Contains("--max-size") && Contains("500M"));
  }
}

TEST_CASE_METHOD(Shelf, "The least recently used entries of any kind make room") {
  limit("80K");
  add(0, 20);
  CHECK(count() == 20);
  CHECK(entries.load(name(0), {}));
  add(20, 1);
  CHECK(count() == 18);
  for (int number = 0; number <= 20; ++number) CHECK(has(number) == (number == 0 || number > 3));
  for (int number = 21; number < 100; ++number) {
    add(number, 1);
    REQUIRE(count() <= 20);
  }
  CHECK(has(0));
}

TEST_CASE_METHOD(Shelf, "Writers side by side keep to the limit together") {
  limit("400K");
  std::vector<std::future<void>> writers;
  for (int first = 0; first < 1000; first += 250) {
    writers.push_back(std::async(std::launch::async, [&, first] {
      CacheFolder own(cache);
      for (int index = 0; index < 250; ++index) own.store(name(first + index), {}, bytes_of("x"));
    }));
  }
  for (auto& writer : writers) writer.get();
  // Each writer's last entry may have gone uncounted.
  CHECK(count() <= 100 + writers.size());
  CHECK(count() >= 50);
}

TEST_CASE_METHOD(Shelf, "A hit on an entry that was just used writes nothing") {
  add(0, 1);
  const auto old = fs::last_write_time(cache / name(0));
  CHECK(entries.load(name(0), {}));
  const auto used = fs::last_write_time(cache / name(0));
  CHECK(used > old);
  // A little ahead, so that it stays recent for longer.
  fs::last_write_time(cache / name(0), used + 1s);
  CHECK(entries.load(name(0), {}));
  CHECK(fs::last_write_time(cache / name(0)) == used + 1s);
}

TEST_CASE_METHOD(Shelf, "Leftovers go with the day's first store and not with each") {
  add(0, 1);
  const fs::path draft = write_file(cache / (name(1) + ".0123456789abcdef.tmp"), "half");
  const fs::path lock = write_file(cache / (name(3) + ".0.lock"), "");
  const fs::path held = write_file(cache / (name(7) + ".0.lock"), "");
  age(draft, 1h);
  age(lock, 1h);
  add(1, 1);
  CHECK(fs::exists(draft));
  age(cache / "kernelcast.usage", 25h);
  add(2, 1);
  CHECK_FALSE(fs::exists(draft));
  CHECK_FALSE(fs::exists(lock));
  CHECK(fs::exists(held));
  CHECK(count() == 3);
}

TEST_CASE_METHOD(Shelf, "Files that aren't the cache's are never removed") {
  add(0, 4);
  const std::vector<std::string> foreign{"notes.txt",      "app.native",    ".history",
                                         "cafe.history",   "yarn.lock",     "a.tmp",
                                         name(0) + ".bak", "sub/" + name(0)};
  for (const std::string& file : foreign) age(write_file(cache / file, "mine"), 100h);
  CHECK(command({"verify"}).status.ok());
  CHECK(command({"prune", "--max-size", "0"}).status.ok());
  for (const std::string& file : foreign) CHECK(fs::exists(cache / file));
  CHECK(files("").size() == foreign.size());
}

TEST_CASE_METHOD(Shelf, "The prune command keeps the most recent entries that fit") {
  add(0, 10);
  CHECK_THAT(command({"prune"}).out, Contains("Removed 0 entries") && Contains("kept 10 (40K)"));
  environment.emplace_back("KERNELCAST_CACHE_SIZE=32K");
  CHECK_THAT(command({"prune"}).out, Contains("Removed 2 entries (8K)"));
  CHECK_THAT(command({"prune", "--max-size", "12K", "--json"}).out,
             Contains(R"("removed": 5, "freed_bytes": 20480, "kept": 3, "size_bytes": 12288})"));
  CHECK((has(7) && has(8) && has(9)));
}

TEST_CASE_METHOD(Shelf, "The verify command names and removes damaged entries") {
  add(0, 4);
  CHECK_THAT(command({"verify"}).out, Contains("Checked 4 entries") && Contains("0 damaged"));
  fs::resize_file(cache / name(0), 10);
  fs::copy_file(cache / name(1), cache / name(5));
  const Finished found = command({"verify"});
  CHECK(found.status.code == 1);
  CHECK_THAT(found.out, Contains("Removed " + name(0) + ": it is cut short") &&
                            Contains("Removed " + name(5)));
  std::ofstream(cache / name(2), std::ios::app) << "x";
  CHECK_THAT(command({"verify", "--json"}).out,
             Contains(R"("checked": 3, "damaged": [{"file": ")" + name(2) +
                      R"(", "problem": "its checksum is wrong", "removed": true}]})"));
  CHECK(command({"verify"}).status.ok());
  CHECK(count() == 2);
}

TEST_CASE_METHOD(Host, "The cache command shows each kernel's entry") {
  CHECK_THAT(command({}).out, Contains(cache.string()) && Contains("0 of 1G, in 0 entries"));
  CHECK_FALSE(fs::exists(cache));
  add_worker();
  const auto kernel = define_answer(1);
  CHECK(client.submit(kernel).get() == 1);
  const Status status = client.status();
  const std::string id = status.kernels.at(0).id;
  CHECK_THAT(command({"show"}).out, Contains("in 1 entry") && Contains(id.substr(0, 16)) &&
                                        Contains(status.workers.at(0).cpu + "\n"));
  CHECK_THAT(command({"--json"}).out,
             Contains(R"("limit_bytes": 1073741824)") && Contains(R"("kernel": ")" + id));
  CHECK_THAT(command({"--cache-dir", folder / "other"}).out, Contains("in 0 entries"));
}

TEST_CASE_METHOD(Shelf, "The cache command refuses wrong use and removes nothing") {
  add(0, 2);
  CHECK_THAT(command({"prune", "--max-size", "lots"}).err, Contains("--max-size is \"lots\""));
  CHECK(command({"show", "--max-size", "0"}).status.code == 2);
  CHECK(command({"clear"}).status.code == 2);
  fs::permissions(cache, fs::perms::all);
  CHECK_THAT(command({"prune", "--max-size", "0"}).err, Contains("other users can write"));
  CHECK(count() == 2);
}

TEST_CASE_METHOD(Host, "A size that is mistyped gives one warning and fails no task") {
  environment.emplace_back("KERNELCAST_CACHE_SIZE=big");
  add_worker();
  for (const long answer : {1, 2}) CHECK(client.submit(define_answer(answer)).get() == answer);
  CHECK(files(".native").size() == 2);
  REQUIRE(warnings().size() == 1);
  CHECK_THAT(warnings()[0], Contains("KERNELCAST_CACHE_SIZE"));
}

TEST_CASE_METHOD(Host, "Verifying and pruning disturb no running worker") {
  add_worker();
  add_worker();
  auto work = std::async(std::launch::async, [&] {
    long sum = 0;
    for (long answer = 1; answer <= 12; ++answer) sum += client.submit(define_answer(answer)).get();
    return sum;
  });
  while (work.wait_for(0s) != std::future_status::ready) {
    CHECK(command({"verify"}).status.ok());
    CHECK(command({"prune", "--max-size", "0"}).status.ok());
  }
  CHECK(work.get() == 78);
  CHECK(warnings().empty());
}

}  // namespace kernelcast::testing
