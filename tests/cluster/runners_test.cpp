// Values as a worker and its runners share them, with real processes.
#include <map>

#include <catch2/catch.hpp>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "harness/kernels.hpp"
#include "harness/processes.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/programs.hpp"
#include "wire/limits.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

using Numbers = std::vector<long>;
using Input = std::span<const long>;

constexpr long large_count = wire::large_value_bytes / sizeof(long);

struct OneWorker {
  explicit OneWorker(int slots = 1, std::vector<std::string> flags = {})
      : worker(cluster.add_worker("a", slots, std::move(flags), {"KERNELCAST_HOST_ID=a"})) {}

  /// The bytes in the segments that the worker and its runners have open.
  [[nodiscard]] std::uint64_t segment_bytes() const {
    std::map<ino_t, std::uint64_t> segments;
    for (const pid_t pid : processes()) {
      std::error_code gone;
      for (const auto& entry : std::filesystem::directory_iterator(proc(pid) / "fd", gone)) {
        struct stat status{};
        if (read_symlink(entry, gone).string().starts_with("/memfd:kernelcast-value") &&
            ::stat(entry.path().c_str(), &status) == 0) {
          segments[status.st_ino] = static_cast<std::uint64_t>(status.st_blocks) * 512;
        }
      }
    }
    std::uint64_t total = 0;
    for (const auto& [inode, bytes] : segments) total += bytes;
    return total;
  }

  [[nodiscard]] bool maps_a_segment() const {
    return std::ranges::any_of(processes(), [](pid_t pid) {
      std::ifstream maps(proc(pid) / "maps");
      for (std::string word; maps >> word;) {
        if (word == "/memfd:kernelcast-value") return true;
      }
      return false;
    });
  }

  [[nodiscard]] std::vector<pid_t> processes() const {
    std::vector<pid_t> pids = descendants_of(worker.pid());
    pids.push_back(worker.pid());
    return pids;
  }

  Cluster cluster;
  Process& worker;
  Client client = Client::connect(cluster.file());
  Kernel<Numbers(long, long)> fill = client.define<Numbers(long, long)>(
      c_text("void fill(long x, long n, long* y) { while (n--) y[n] = x; }"),
      {.shapes = "out y[n]"});
  Kernel<long(Input)> sum = client.define<long(Input)>(
      c_text("long sum(const long* x, long n) { long s = 0; while (n--) s += x[n]; return s; }"),
      {.shapes = "x[n]"});
};

}  // namespace

TEST_CASE("results on either side of the size of a large value are whole") {
  OneWorker rig;
  using Parts = std::tuple<Numbers, long, Numbers>;
  const auto parts = rig.client.define<Parts(long, long)>(cpp_text(R"(
      #include <tuple>
      #include <vector>
      std::tuple<std::vector<long>, long, std::vector<long>> parts(long a, long b) {
        return {std::vector<long>(a, 1), 2, std::vector<long>(b, 3)};
      })"));
  for (long count = large_count - 10; count <= large_count; ++count) {
    CHECK((rig.client.submit(rig.fill, 7, count).get() == Numbers(count, 7)));
  }
  for (const long first : {5L, large_count * 40}) {
    const long second = large_count * 100;
    CHECK((rig.client.submit(parts, first, second).get() ==
           Parts{Numbers(first, 1), 2, Numbers(second, 3)}));
  }
}

TEST_CASE("no kernel can alter a shared value") {
  const long count = GENERATE(4L, large_count * 2);
  OneWorker rig;
  // 0 keeps a pointer, 1 writes through the last that was kept, and 2 through a cast.
  const auto spoil = rig.client.define<void(Input, long)>(c_text(R"(
      void spoil(const long* x, long n, long how) {
        static volatile long* kept;
        if (how != 1) kept = (long*)x;
        if (how != 0) *kept = 99;
      })"),
                                                          {.shapes = "x[n]"});
  const auto check = [&](const auto& shared) {
    rig.client.submit(spoil, shared, 0).get();
    rig.client.submit(spoil, shared, 1).wait();
    rig.client.submit(spoil, shared, 2).wait();
    CHECK(rig.client.submit(rig.sum, shared).get() == count);
  };
  const auto handle = rig.client.put(Numbers(count, 1));
  CHECK_THROWS_AS(rig.client.submit(spoil, handle, 2).get(), KernelCrashed);
  check(handle);
  check(rig.client.submit(rig.fill, 1, count));
}

TEST_CASE("a task may name more large values than go in one message") {
  constexpr std::size_t count = 40;
  OneWorker rig;
  std::string parameters;
  std::string total;
  std::vector<Future<Numbers>> inputs;
  for (std::size_t index = 0; index < count; ++index) {
    parameters += fmt::format("{}std::span<const long> x{}", index == 0 ? "" : ", ", index);
    total += fmt::format("+ (x{0}.back() == {0})", index);
    inputs.push_back(rig.client.submit(rig.fill, index, large_count));
  }
  const auto source = cpp_text(
      fmt::format("#include <span>\nlong in_order({}) {{ return {}; }}", parameters, total));
  [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    const auto in_order = rig.client.define<long(decltype(void(Index), Input())...)>(source);
    CHECK(rig.client.submit(in_order, inputs[Index]...).get() == count);
  }(std::make_index_sequence<count>());
}

TEST_CASE("freed values leave the worker and its runners") {
  OneWorker rig(2);
  {
    const auto shared = rig.client.put(Numbers(large_count * 8, 1));
    const auto made = rig.client.submit(rig.fill, 1, large_count * 8);
    std::vector<Future<long>> sums;
    for (int pair = 0; pair < 600; ++pair) {
      sums.push_back(rig.client.submit(rig.sum, shared));
      sums.push_back(rig.client.submit(rig.sum, made));
    }
    CHECK((rig.client.gather(sums) == Numbers(1200, large_count * 8)));
    CHECK(rig.segment_bytes() >= 16 * wire::large_value_bytes);
  }
  const bool busy = GENERATE(false, true);
  CHECK(eventually([&] {
    if (busy) rig.client.submit(rig.fill, 1, 1).get();
    return rig.segment_bytes() == 0 && !rig.maps_a_segment();
  }));
}

TEST_CASE("a chain runs through large results, and a crash in it fails all that follows") {
  OneWorker rig;
  // It counts up, in an array that is large at every hundredth step.
  const auto step = rig.client.define<Numbers(Input, long)>(cpp_text(R"(
      #include <cstdlib>
      #include <span>
      #include <vector>
      std::vector<long> step(std::span<const long> x, long fatal) {
        if (x.back() == fatal) std::abort();
        return std::vector<long>(x.back() % 100 == 0 ? 20000 : 1, x.back() + 1);
      })"));
  std::vector<Future<Numbers>> links{rig.client.submit(rig.fill, 0, 1)};
  while (links.size() < 3000) links.push_back(rig.client.submit(step, links.back(), 2550));
  CHECK_THROWS_WITH(links.back().get(), Contains("SIGABRT"));
  CHECK(links[2550].get() == Numbers{2550});
}

TEST_CASE("a worker raises its limit on descriptors, but not its kernels'") {
  rlimit usual{};
  ::getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit lowered{300, usual.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &lowered);
  OneWorker rig;
  ::setrlimit(RLIMIT_NOFILE, &usual);
  const auto leak = rig.client.define<long()>(c_text(R"(
      #include <unistd.h>
      long leak(void) { long last = 0; for (int fd; (fd = dup(0)) >= 0;) last = fd; return last; })"));
  const auto made = rig.client.submit(rig.fill, 1, large_count);
  REQUIRE(rig.client.submit(rig.sum, made).get() == large_count);
  CHECK(rig.client.submit(leak).get() == 299);
  rlimit raised{};
  ::prlimit(rig.worker.pid(), RLIMIT_NOFILE, nullptr, &raised);
  CHECK(raised.rlim_cur == usual.rlim_max);
  CHECK(rig.client.submit(rig.sum, made).get() == large_count);
}

TEST_CASE("values of many times a worker's memory pass through it near that limit") {
  constexpr std::uint64_t limit_bytes = 64 * wire::mebibyte;
  constexpr long count = limit_bytes / 8 / sizeof(long);
  OneWorker rig(2, {"--memory", "64M"});
  std::uint64_t peak_bytes = 0;
  const auto watch = [&](const auto& futures) {
    return eventually([&] {
      peak_bytes = std::max(peak_bytes, rig.segment_bytes());
      return std::ranges::all_of(futures, [](const auto& future) { return future.done(); });
    });
  };
  std::vector<Future<Numbers>> made;
  for (long index = 0; index < 64; ++index)
    made.push_back(rig.client.submit(rig.fill, index, count));
  REQUIRE(watch(made));
  CHECK(rig.client.status().workers.at(0).values.spilled_bytes >= 6 * limit_bytes);
  std::vector<Future<long>> sums;
  for (const auto& array : made) sums.push_back(rig.client.submit(rig.sum, array));
  REQUIRE(watch(sums));
  for (long index = 0; index < 64; ++index) CHECK(sums[index].get() == index * count);
  CHECK(peak_bytes >= limit_bytes / 2);
  CHECK(peak_bytes <= limit_bytes * 5 / 4);
}

TEST_CASE("a worker refuses flags for values that can't work") {
  const Cluster cluster;
  const auto [flag, value, advice] = GENERATE(table<std::string, std::string, std::string>(
      {{"--memory", "lots", "--memory"},
       {"--memory", "512", "at least 1M"},
       {"--listen", "7001", "HOST:PORT"},
       {"--spill-dir", "/dev/null/spill", "can't write to --spill-dir"}}));
  const Finished worker =
      run({find_program("kernelcast-worker"),
           {"--cluster", cluster.file(), "--cache-dir", cluster.folder() / "cache", flag, value}});
  CHECK(worker.status.code == 2);
  CHECK_THAT(worker.err, Contains(advice));
}
