// Values are freed, spilled and held back, as the operating system sees it.
#include <ranges>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

namespace {

/// A process with its descendants, measured against how they were at first.
class Growth {
 public:
  explicit Growth(pid_t pid) : pid_(pid) {}

  [[nodiscard]] std::uint64_t bytes() const {
    return std::max(memory_of(pid_), idle_bytes_) - idle_bytes_;
  }
  [[nodiscard]] std::uint64_t peak_bytes() const {
    return std::max(watch_.peak_bytes(), idle_bytes_) - idle_bytes_;
  }
  [[nodiscard]] bool falls_below(std::uint64_t size_bytes) const {
    return eventually([&] { return bytes() < size_bytes; });
  }

 private:
  pid_t pid_;
  std::uint64_t idle_bytes_ = memory_of(pid_);
  MemoryWatch watch_{pid_};
};

/// One worker whose runner has started and has compiled the kernels.
struct WarmRig : Rig {
  pid_t join_warm(std::vector<std::string> flags = {}) {
    const pid_t pid = join({.name = "a", .flags = std::move(flags)}).process.pid();
    const Tally tally;
    result_of(client.submit(sum, client.submit(next, client.submit(make, 0, 1, tally.path()))));
    return pid;
  }

  Make make = define_make(client);
  Kernel<Numbers(NumbersIn)> next = define_next(client);
  Kernel<long(NumbersIn)> sum = define_sum(client);
  Tally made;
};

}  // namespace

TEST_CASE_METHOD(WarmRig, "a result is freed when its last future goes") {
  const Growth worker(join_warm());
  auto value = client.submit(make, 0, 8 * large, made.path());
  auto copy = value;
  value = {};
  CHECK(result_of(client.submit(sum, copy)) == ramp_sum(0, 8 * large));
  CHECK(worker.bytes() > 7 * large_bytes);
  copy = {};
  CHECK(worker.falls_below(large_bytes));
}

TEST_CASE_METHOD(WarmRig, "a put value is freed everywhere when its handle or its client goes") {
  const Growth worker(join_warm());
  const Growth keeper(scheduler());
  std::optional other = Client::connect(network.add_link().file());
  std::optional handle = other->put(ramp(0, 8 * large));
  CHECK(result_of(other->submit(define_sum(*other), *handle)) == ramp_sum(0, 8 * large));
  CHECK(worker.bytes() > 7 * large_bytes);
  CHECK(keeper.bytes() > 7 * large_bytes);
  SECTION("its handle") { handle.reset(); }
  SECTION("its client") { other.reset(); }
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep freed memory.
  CHECK(worker.falls_below(2 * large_bytes));
  CHECK(keeper.falls_below(2 * large_bytes));
#endif
}

TEST_CASE_METHOD(WarmRig, "values whose futures and handles have gone last while tasks need them") {
  const auto of_result = client.submit(sum, client.submit(make, 1, large, made.path()));
  const auto of_put = client.submit(sum, client.put(ramp(2, large)));
  std::ignore = client.submit(sum, client.submit(make, 3, large, made.path()));
  join({"a"});
  CHECK(result_of(of_result) == ramp_sum(1, large));
  CHECK(result_of(of_put) == ramp_sum(2, large));
  CHECK(eventually(
      [&] { return client.status().tasks.waiting + client.status().tasks.running == 0; }));
  CHECK(made.count() == 1);
}

TEST_CASE_METHOD(WarmRig, "hundreds of values come and go without leaving descriptors behind") {
  const pid_t worker = join_warm();
  const auto count_all = [&] { return descriptors_of(worker) + descriptors_of(scheduler()); };
  const std::size_t before = count_all();
  constexpr long count = numbers_in(256 << 10);
  for (long round = 0; round < 300; ++round) {
    REQUIRE(is_ramp(result_of(client.submit(next, ramp(round, count))), round + 1, count));
  }
  CHECK(eventually([&] { return count_all() < before + 20; }));
}

TEST_CASE_METHOD(WarmRig, "a worker over its memory spills to disk, and reads the values back") {
  const Growth worker(join_warm({"--memory", "64M"}));
  std::vector<Future<Numbers>> values(24);
  for (long first = 0; auto& value : values)
    value = client.submit(make, first++, large, made.path());
  for (const auto& value : values) value.wait();
  CHECK(client.status().workers.at(0).values.spilled_bytes >= 19 * large_bytes);

  for (long first = 0; const auto& value : values) {
    CHECK(result_of(client.submit(sum, value)) == ramp_sum(first++, large));
  }
  CHECK(is_ramp(values[1].get(), 1, large));
  CHECK(made.count() == 24);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep freed memory.
  CHECK(worker.peak_bytes() < (64 * mebibyte) + (3 * large_bytes));
#endif

  values.clear();
  CHECK(eventually([&] { return client.status().workers.at(0).values.spilled_bytes == 0; }));
}

TEST_CASE_METHOD(WarmRig, "a value larger than a worker's memory is still made and read") {
  join_warm({"--memory", "8M"});
  const auto value = client.submit(next, client.submit(next, ramp(0, large)));
  CHECK(is_ramp(result_of(value), 2, large));
}

TEST_CASE_METHOD(WarmRig, "a graph runs depth first, although its producers were submitted first") {
  const Growth worker(join_warm());
  const Tally gate;
  const auto blocker = client.submit(define_meet(client), ramp(0, 1), gate.path(), 2);
  REQUIRE(gate.reaches(1));

  std::vector<Future<Numbers>> values(60);
  for (long first = 0; auto& value : values)
    value = client.submit(make, first++, large, made.path());
  for (auto& value : values) value = client.submit(next, value);
  std::vector<Future<long>> sums;
  sums.reserve(values.size());
  for (const auto& value : values) sums.push_back(client.submit(sum, value));
  values.clear();
  std::ignore = client.status();  // The scheduler has the whole graph once it answers.
  gate.add();

  for (long first = 1; const auto& total : sums)
    CHECK(result_of(total) == ramp_sum(first++, large));
  CHECK(worker.peak_bytes() < 10 * large_bytes);
}

TEST_CASE_METHOD(WarmRig, "a slow reader of imap holds its producers back") {
  const long count = GENERATE(10L, large / 4);
  join_warm();
  const auto made_by_now = [&] {
    REQUIRE(eventually([&] {
      const Status::Tasks tasks = client.status().tasks;
      return tasks.waiting + tasks.running == 0;
    }));
    return made.count();
  };
  const long most_ahead = count == 10 ? 20'000 : 64;
  long read = 0;
  for (const Numbers& value : client.imap(make, std::views::iota(0L), count, made.path())) {
    REQUIRE(is_ramp(value, read, count));
    REQUIRE(made_by_now() <= read + most_ahead);
    if (++read == 100) break;
  }
  CHECK(made_by_now() <= read + most_ahead);
}
