// Memoized results, with kernels that count their own runs in a file.
#include <csignal>
#include <fstream>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

constexpr TaskOptions memoize{.memoize = true};

/// The files that hold a result of that size, whatever they are called.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& cache,
                                              std::uint64_t size_bytes) {
  std::vector<std::filesystem::path> entries;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache)) {
    if (entry.is_regular_file() && entry.file_size() >= size_bytes) entries.push_back(entry);
  }
  return entries;
}

/// A shared library with `long factor(void)`, which replaces any at that path.
void install_library(const std::filesystem::path& path, int factor) {
  const auto source = write_file(path.string() + ".c",
                                 "long factor(void) { return " + std::to_string(factor) + "; }");
  const std::string built = path.string() + ".new";
  REQUIRE(run({KERNELCAST_C_COMPILER, {"-shared", "-fPIC", "-o", built, source}}).status.ok());
  std::filesystem::rename(built, path);
}

}  // namespace

TEST_CASE("a memoized result is kept across clients and restarts") {
  const long count = GENERATE(10L, large);
  Network network;
  const Tally runs;
  const auto was_memoized = [&](long first) {
    Client client = Client::connect(network.add_link().file());
    const auto value =
        client.submit(define_make(client).options(memoize), first, count, runs.path());
    CHECK(result_of(client.submit(define_sum(client), value)) == ramp_sum(first, count));
    CHECK(is_ramp(value.get(), first, count));
    return value.timing().memoized;
  };
  const auto worker = network.add_worker({"a"});
  CHECK_FALSE(was_memoized(1));
  CHECK(was_memoized(1));
  CHECK_FALSE(was_memoized(2));

  worker.process.signal(SIGKILL);
  network.cluster().restart_scheduler();
  network.add_worker({"b"});
  CHECK(was_memoized(1));
  CHECK(was_memoized(2));
  CHECK(runs.count() == 2);
}

TEST_CASE_METHOD(Rig, "an argument's content is its key, whether it is given, put or computed") {
  const long count = GENERATE(10L, large);
  join({"a"});
  const auto plain = define_meet(client);
  const auto meet = plain.options(memoize);
  const Tally runs;
  const auto sum_of = [&](const auto& value) {
    return result_of(client.submit(meet, value, runs.path(), 0));
  };
  Numbers numbers = ramp(0, count);
  CHECK(sum_of(numbers) == ramp_sum(0, count));
  CHECK(sum_of(client.put(numbers)) == ramp_sum(0, count));
  CHECK(sum_of(client.submit(define_ramp(client), 0, count)) == ramp_sum(0, count));
  CHECK(runs.count() == 1);

  ++numbers[numbers.size() / 2];
  CHECK(sum_of(client.put(numbers)) == ramp_sum(0, count) + 1);
  CHECK(runs.count() == 2);
  CHECK(result_of(client.submit(plain, numbers, runs.path(), 0)) == ramp_sum(0, count) + 1);
  CHECK(runs.count() == 3);
}

TEST_CASE_METHOD(Rig, "the same bytes in another shape are another call") {
  join({"a"});
  const auto rows = client.define<long(View<const long, 2>)>(
      c_text("long rows(const long* x, long m, long n) { return m; }"), {.shapes = "x[m,n]"});
  const Numbers numbers = ramp(0, 6);
  const auto rows_of = [&](std::size_t m, std::size_t n) {
    return result_of(
        client.submit(rows.options(memoize), View<const long, 2>(numbers.data(), {m, n})));
  };
  CHECK(rows_of(2, 3) == 2);
  CHECK(rows_of(3, 2) == 3);
}

TEST_CASE_METHOD(Rig, "a memoized map runs only the rows that are new") {
  join({"a"});
  const auto make = define_make(client).options(memoize);
  const Tally runs;
  CHECK(result_of(client.map(make, ramp(0, 20), 2, runs.path())).at(19) == ramp(19, 2));
  CHECK(result_of(client.map(make, ramp(10, 20), 2, runs.path())).at(0) == ramp(10, 2));
  CHECK(result_of(client.submit(make, 29, 2, runs.path())) == ramp(29, 2));
  CHECK(runs.count() == 30);
}

TEST_CASE_METHOD(
    Rig, "a result that was memoized with one version of a library isn't used with the next") {
  const auto library = network.cluster().folder() / "libfactor.so";
  const Tally runs;
  const auto with_factor = [&](int factor) {
    const auto worker = join({"a"});
    const auto scale = client.define<long(long, std::string_view)>(marking(R"(
        long factor(void);
        long scale(long x, const char* tally) { mark(tally, 0); return x * factor(); })"),
                                                                   {.libraries = {library}});
    for (int call = 0; call < 2; ++call) {
      CHECK(result_of(client.submit(scale.options(memoize), 7, runs.path())) == 7 * factor);
    }
    kill(worker);
  };
  install_library(library, 2);
  with_factor(2);
  with_factor(2);
  CHECK(runs.count() == 1);
  install_library(library, 3);
  with_factor(3);
  CHECK(runs.count() == 2);
}

TEST_CASE_METHOD(Rig, "a damaged entry is computed again, and mended") {
  join({"a"});
  const auto make = define_make(client).options(memoize);
  const Tally runs;
  const auto is_right = [&] {
    return is_ramp(result_of(client.submit(make, 1, large, runs.path())), 1, large);
  };
  CHECK(is_right());
  const auto entries = entries_of(network.cache(), large_bytes);
  REQUIRE(entries.size() == 1);
  std::filesystem::permissions(entries[0], std::filesystem::perms::owner_all);
  SECTION("a changed byte") { std::fstream(entries[0]).seekp(large_bytes / 2).put('!'); }
  SECTION("cut short") { std::filesystem::resize_file(entries[0], large_bytes / 2); }
  CHECK(is_right());
  CHECK(is_right());
  CHECK(runs.count() == 2);
}

TEST_CASE("the store of memoized results stays within its size") {
  Rig rig{Network({"KERNELCAST_MEMO_SIZE=56M"})};
  rig.join({"a"});
  const auto make = define_make(rig.client).options(memoize);
  const Tally runs;
  for (const long first : {1, 2, 3, 4, 5, 6, 6}) {
    CHECK(is_ramp(result_of(rig.client.submit(make, first, large, runs.path())), first, large));
    CHECK(entries_of(rig.network.cache(), large_bytes).size() <= 3);
  }
  CHECK(runs.count() == 6);
}

TEST_CASE_METHOD(Rig, "identical tasks in flight run once, even if the first is cancelled") {
  join({"a", 2});
  join({"b", 2});
  Client other = Client::connect(network.add_link().file());
  const Tally runs;
  const auto submit = [&](Client& from) {
    return from.submit(define_meet(from).options(memoize), ramp(0, large), runs.path(), 2);
  };
  const auto first = submit(client);
  REQUIRE(runs.reaches(1));
  const std::vector twins{submit(client), submit(other), submit(other)};
  const bool cancels = GENERATE(false, true);
  // A later call is described after the twins, so that they are known as such once it ends.
  for (Client* from : {&client, &other}) {
    result_of(from->submit(define_sum(*from).options(memoize), ramp(0, large)));
  }
  CHECK(runs.count() == 1);
  if (cancels) CHECK(first.cancel());
  runs.add();
  for (const auto& twin : twins) CHECK(result_of(twin) == ramp_sum(0, large));
  // One mark is the test's own. A cancelled run may be stopped, and then a twin takes its place.
  CHECK(runs.count() - 1 <= (cancels ? 2 : 1));
}

TEST_CASE_METHOD(Rig, "an error is never memoized") {
  join({"a"});
  const auto second_time = client
                               .define<long(std::string_view)>(marking(R"(
      long second_time(const char* tally) {
        const int is_first = access(tally, F_OK) != 0;
        mark(tally, 0);
        if (is_first) abort();
        return 42;
      })"))
                               .options(memoize);
  const Tally runs;
  CHECK_THROWS_AS(result_of(client.submit(second_time, runs.path())), KernelCrashed);
  CHECK(result_of(client.submit(second_time, runs.path())) == 42);
  CHECK(result_of(client.submit(second_time, runs.path())) == 42);
  CHECK(runs.count() == 2);
}
