// Where tasks run, and by which way their inputs come.
#include <future>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE_METHOD(Rig, "tasks run where their large inputs are") {
  const std::vector workers{join({"a"}), join({"b"}), join({"c"})};
  const auto make_together = client.define<Numbers(long, std::string_view)>(marking(R"(
      void make_together(long n, const char* tally, long* y) {
        mark(tally, 3);
        for (long i = 0; i < n; ++i) y[i] = i;
      })"),
                                                                            {.shapes = "out y[n]"});
  const Tally tally;
  std::vector<Future<Numbers>> values(3);
  for (auto& value : values) value = client.submit(make_together, large, tally.path());
  REQUIRE(tally.reaches(3));
  for (const auto& value : values) value.wait();

  const auto sum = define_sum(client);
  await_kernels(2);
  for (const std::size_t index : {2U, 2U, 0U, 1U, 0U, 2U, 1U}) {
    const auto total = client.submit(sum, values[index]);
    CHECK(result_of(total) == ramp_sum(0, large));
    CHECK(total.timing().worker == values[index].timing().worker);
  }
  for (const auto& worker : workers) {
    CHECK(copies(traffic_of(worker.process.pid()).received_bytes) == 0);
  }
}

TEST_CASE_METHOD(Rig, "a task with inputs on two hosts runs beside the larger") {
  const auto make_ramp = define_ramp(client);
  const auto ends = client.define<long(NumbersIn, NumbersIn)>(
      c_text("long ends(const long* a, long m, const long* b, long n) { return a[m-1] + b[n-1]; }"),
      {.shapes = "a[m] b[n]"});
  const auto a = join({"a"});
  const auto smaller = client.submit(make_ramp, 1, large);
  smaller.wait();
  const auto b = join({"b", 2});
  const auto larger = client.submit(make_ramp.options({.threads = 2}), 1, 4 * large);
  larger.wait();
  await_kernels(2);

  const auto total = client.submit(ends, smaller, larger);
  CHECK(result_of(total) == 5 * large);
  CHECK(total.timing().worker == "b");
  CHECK(copies(traffic_of(a.process.pid()).received_bytes) == 0);
  CHECK(copies(traffic_of(b.process.pid()).received_bytes) == 1);
  CHECK(copies(traffic_of(scheduler()).received_bytes) == 0);
}

TEST_CASE_METHOD(Rig, "a value that four hosts want leaves the scheduler once") {
  const std::vector workers{join({"a"}), join({"b"}), join({"c"}), join({"d"})};
  read_at_once(client.put(ramp(0, large)), 4, ramp_sum(0, large));
  std::uint64_t from_scheduler = 0;
  for (const auto& worker : workers) {
    from_scheduler += worker.link.from_scheduler();
    CHECK(copies(traffic_of(worker.process.pid()).received_bytes) == 1);
  }
  CHECK(copies(from_scheduler) == 1);
  CHECK(copies(link.to_scheduler()) == 1);
}

TEST_CASE_METHOD(Rig, "without a route between workers, a result goes through the scheduler once") {
  const std::vector<std::string> no_port{"--listen", "none"};
  const auto maker = join({.name = "maker", .flags = no_port});
  const auto value = client.submit(define_ramp(client), 2, large);
  value.wait();
  const auto b = join({.name = "b", .flags = no_port});
  const auto c = join({.name = "c", .flags = no_port});
  read_at_once(value, 3, ramp_sum(2, large));
  CHECK(is_ramp(value.get(), 2, large));

  CHECK(copies(maker.link.to_scheduler()) == 1);
  CHECK(copies(maker.link.from_scheduler()) == 0);
  CHECK(copies(b.link.from_scheduler()) == 1);
  CHECK(copies(c.link.from_scheduler()) == 1);
  CHECK(copies(link.from_scheduler()) == 1);
}

TEST_CASE_METHOD(Rig, "a result survives its maker's death where another host has a copy") {
  const auto maker = join({"maker"});
  const auto value = client.submit(define_ramp(client), 2, large);
  value.wait();
  join({"other"});
  read_at_once(value, 2, ramp_sum(2, large));
  kill(maker);
  CHECK(result_of(client.submit(define_sum(client), value)) == ramp_sum(2, large));
  CHECK(is_ramp(value.get(), 2, large));
}

TEST_CASE_METHOD(Rig, "a result whose only holder is killed is made again") {
  const auto holder = join({"holder"});
  const Tally runs;
  const auto value = client.submit(define_make(client), 2, large, runs.path());
  value.wait();
  kill(holder);
  const auto total = client.submit(define_sum(client), value);
  join({"other"});
  CHECK(result_of(total) == ramp_sum(2, large));
  CHECK(is_ramp(value.get(), 2, large));
  CHECK(runs.count() == 2);
}

TEST_CASE_METHOD(Rig, "a lost result is made again although its input was freed") {
  const auto holder = join({"holder"});
  const auto value =
      client.submit(define_next(client), client.submit(define_ramp(client), 2, large));
  value.wait();
  kill(holder);
  join({"other"});

  CHECK(result_of(client.submit(define_sum(client), value)) == ramp_sum(3, large));
  CHECK(is_ramp(value.get(), 3, large));
}

TEST_CASE_METHOD(Rig, "a result arrives whole although its holder is killed while sending it") {
  const std::string other_port = GENERATE(as<std::string>(), "none", "127.0.0.1:0");
  const auto holder = join({.name = "holder", .flags = {"--listen", "none"}});
  const auto value = client.submit(define_ramp(client), 2, 4 * large);
  holder.link.stall_after(large_bytes);
  auto fetched = std::async(std::launch::async, [&] { return value.get(); });
  CHECK(eventually([&] { return holder.link.is_stalled(); }));
  kill(holder);
  join({.name = "other", .flags = {"--listen", other_port}});
  CHECK(is_ramp(fetched.get(), 2, 4 * large));
}

TEST_CASE_METHOD(Rig,
                 "a put value reaches a host although the worker that got it first is killed") {
  const auto first = join({"first"});
  first.link.stall_after(large_bytes);
  const auto total = client.submit(define_sum(client), client.put(ramp(0, 4 * large)));
  REQUIRE(eventually([&] { return first.link.is_stalled(); }));
  join({"second"});
  kill(first);
  CHECK(result_of(total) == ramp_sum(0, 4 * large));
}

TEST_CASE_METHOD(Rig, "a value over 4 GiB goes across the network and back", "[slow]") {
  constexpr long count = numbers_in((4096 + 16) * mebibyte);
  const auto worker = join({.name = "a", .flags = {"--memory", "1G"}});
  const auto next = define_next(client);
  Future<Numbers> result;
  {
    const auto handle = client.put(ramp(0, count));
    result = client.submit(next, handle);
  }
  CHECK(client.submit(define_sum(client), result).get() == ramp_sum(1, count));
  CHECK(is_ramp(result.get(), 1, count));
  const Traffic traffic = traffic_of(worker.process.pid());
  CHECK(copies(traffic.received_bytes, count * sizeof(long)) == 1);
  CHECK(copies(traffic.sent_bytes, count * sizeof(long)) == 1);
}
