// A put value crosses each link once, is shared on a host, and can't be altered.
#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE_METHOD(Rig, "a put value crosses each link once, however many tasks read it") {
  const auto worker = join({"a", 2});
  const auto pick = client.define<long(NumbersIn, long)>(
      c_text("long pick(const long* x, long n, long i) { return x[i]; }"), {.shapes = "x[n]"});
  const auto handle = client.put(ramp(3, large));
  std::vector<Future<long>> picked(500);
  for (long index = 0; auto& one : picked) one = client.submit(pick, handle, index++);
  CHECK(client.gather(picked) == ramp(3, 500));
  CHECK(result_of(client.map(pick, handle, ramp(0, 5000))) == ramp(3, 5000));

  CHECK(copies(link.to_scheduler()) == 1);
  CHECK(copies(worker.link.from_scheduler()) == 1);
  CHECK(copies(traffic_of(worker.process.pid()).received_bytes) == 1);
  CHECK(copies(link.from_scheduler() + worker.link.to_scheduler()) == 0);
}

TEST_CASE_METHOD(Rig, "a small put value crosses each link once too") {
  const auto worker = join({"a", 2});
  const auto sum = define_sum(client);
  constexpr std::uint64_t small_bytes = 100'000;
  const auto handle = client.put(ramp(0, numbers_in(small_bytes)));
  for (int round = 0; round < 50; ++round) {
    CHECK(result_of(client.submit(sum, handle)) == ramp_sum(0, numbers_in(small_bytes)));
  }
  CHECK(link.to_scheduler() / small_bytes == 1);
  CHECK(worker.link.from_scheduler() / small_bytes == 1);
}

TEST_CASE_METHOD(Rig, "a put value reaches a host with two workers once") {
  const auto a = join({.name = "a", .host = "shared"});
  const auto b = join({.name = "b", .host = "shared"});
  read_at_once(client.put(ramp(0, large)), 2, ramp_sum(0, large));
  CHECK(copies(a.link.from_scheduler() + b.link.from_scheduler()) == 1);
  CHECK(copies(traffic_of(a.process.pid()).received_bytes +
               traffic_of(b.process.pid()).received_bytes) == 1);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // They keep freed memory.
TEST_CASE_METHOD(Rig, "a host's runners share one copy of a put value") {
  const auto worker = join({"a", 4});
  read_at_once(ramp(0, 1), 4, 0);
  const std::uint64_t idle_bytes = memory_of(worker.process.pid());

  const auto handle = client.put(ramp(0, 8 * large));
  const auto meet = define_meet(client);
  const Tally tally;
  std::vector<Future<long>> sums(4);
  for (auto& sum : sums) sum = client.submit(meet, handle, tally.path(), 5);
  REQUIRE(tally.reaches(4));
  CHECK(copies(memory_of(worker.process.pid()) - idle_bytes, 8 * large_bytes) ==
        Approx(1).margin(0.3));
  tally.add();
  CHECK(client.gather(sums) == Numbers(4, ramp_sum(0, 8 * large)));
}
#endif

TEST_CASE_METHOD(Rig, "a value is put before any worker has joined, and outlives them all") {
  const long count = GENERATE(10L, large);
  const auto sum = define_sum(client);
  Numbers numbers = ramp(1, count);
  const auto handle = client.put(numbers);
  std::ranges::fill(numbers, 0);
  for (const char* name : {"first", "second"}) {
    const auto total = client.submit(sum, handle);
    const auto worker = join({name});
    CHECK(result_of(total) == ramp_sum(1, count));
    kill(worker);
  }
  CHECK(copies(link.to_scheduler()) == (count == large ? 1 : 0));
}

TEST_CASE_METHOD(Rig, "no kernel alters a shared value") {
  const long count = GENERATE(10L, large);
  const bool is_put = GENERATE(true, false);
  CAPTURE(count, is_put);
  join({"a"});
  const auto sum = define_sum(client);
  const auto in_place = client.define<Numbers(NumbersIn)>(
      c_text("void in_place(long* x, long n) { for (long i = 0; i < n; ++i) ++x[i]; }"),
      {.shapes = "inout x[n]"});
  const auto careless = client.define<long(NumbersIn)>(
      c_text("long careless(const long* x, long n) { return ++*(volatile long*)x; }"),
      {.shapes = "x[n]"});

  const auto check = [&](const auto& value) {
    // Each round is submitted at once, so that its tasks may share a batch.
    for (int round = 0; round < 3; ++round) {
      const auto changed = client.submit(in_place, value);
      const auto written = client.submit(careless, value);
      const auto total = client.submit(sum, value);
      CHECK(is_ramp(result_of(changed), 1, count));
      CHECK(result_of(total) == ramp_sum(0, count));
      written.wait();
    }
  };
  if (is_put) {
    check(client.put(ramp(0, count)));
  } else {
    const auto made = client.submit(define_ramp(client), 0, count);
    check(made);
    CHECK(is_ramp(made.get(), 0, count));
  }
}
