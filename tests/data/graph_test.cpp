// Futures as arguments, on workers that share no memory.
#include <random>

#include "rig.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

TEST_CASE_METHOD(Rig, "intermediate results don't visit the client") {
  const std::uint64_t value_bytes = GENERATE(64U << 10, 4 * mebibyte);
  const long count = numbers_in(value_bytes);
  const auto next = define_next(client);
  auto value = client.submit(define_ramp(client), 0, count);
  for (int step = 0; step < 50; ++step) value = client.submit(next, value);
  const auto total = client.submit(define_sum(client), value);
  value = {};

  // Without a data port, all that a worker gives the client passes the client's meter. So would
  // the statuses that `join` asks for, so the client asks once, for the scheduler to catch up.
  REQUIRE(client.status().tasks.waiting == 52);
  network.add_worker({.name = "a", .flags = {"--listen", "none"}});
  network.add_worker({.name = "b", .flags = {"--listen", "none"}});
  CHECK(result_of(total) == ramp_sum(50, count));
  CHECK(link.from_scheduler() < value_bytes);
  CHECK(link.to_scheduler() < value_bytes);
}

TEST_CASE_METHOD(Rig,
                 "a large result stays on its worker until it is asked for, and then comes once") {
  const auto worker = join({"a"});
  const auto value = client.submit(define_ramp(client), 5, large);
  CHECK(result_of(client.submit(define_sum(client), value)) == ramp_sum(5, large));
  CHECK(copies(traffic_of(worker.process.pid()).sent_bytes) == 0);

  CHECK(is_ramp(value.get(), 5, large));
  CHECK(is_ramp(value.get(), 5, large));
  CHECK(copies(traffic_of(worker.process.pid()).sent_bytes) == 1);
  CHECK(copies(worker.link.to_scheduler()) == 0);
}

TEST_CASE_METHOD(Rig, "a tuple's members are arguments, before and after their task ends") {
  const long count = GENERATE(10L, large);
  const auto split =
      client.define<std::tuple<long, Numbers, Numbers>(long)>(c_text(R"(
      long split(long n, long* low, long* high) {
        for (long i = 0; i < n; ++i) low[i] = i, high[i] = n + i;
        return 7;
      })"),
                                                              {.shapes = "out low[n] out high[n]"});
  const auto sum = define_sum(client);
  const auto add = define_add(client);
  const auto parts = client.submit(split, count);
  const auto combine = [&] {
    const auto both = client.submit(add, client.submit(sum, parts.element<1>()),
                                    client.submit(sum, parts.element<2>()));
    return client.submit(add, both, parts.element<0>());
  };
  const auto early = combine();
  join({"a"});
  join({"b"});
  CHECK(result_of(early) == ramp_sum(0, 2 * count) + 7);
  CHECK(result_of(combine()) == ramp_sum(0, 2 * count) + 7);
  CHECK(copies(link.from_scheduler() + link.to_scheduler()) == 0);
  CHECK(is_ramp(parts.element<2>().get(), count, count));
}

TEST_CASE_METHOD(Rig, "random graphs of small and large values give what one process would") {
  const int seed = GENERATE(1, 2, 3);
  CAPTURE(seed);
  join({"a", 2});
  join({"b"});
  join({.name = "c", .flags = {"--listen", "none"}});
  const auto mix =
      client.define<Numbers(NumbersIn, NumbersIn, long)>(c_text(R"(
      void mix(const long* a, long na, const long* b, long nb, long n, long* y) {
        const long first = (a[0] + 3 * (b[nb - 1] - nb + 1) + a[na - 1]) % 1000003;
        for (long i = 0; i < n; ++i) y[i] = first + i;
      })"),
                                                         {.shapes = "a[na] b[nb] out y[n]"});
  struct Node {
    Future<Numbers> future;
    long first;
    long count;
  };
  std::vector<Node> nodes(20, {client.submit(define_ramp(client), 1, 1), 1, 1});
  std::mt19937 random(seed);
  const auto any = [&]() -> Node& { return nodes[random() % nodes.size()]; };
  for (int step = 0; step < 1500; ++step) {
    // Copies, since the new node may take the place of either.
    const auto [left, right] = std::pair(any(), any());
    const long count = random() % 4 == 0 ? 30'000 : 1 + static_cast<long>(random() % 50);
    const long first = ((2 * left.first) + left.count - 1 + (3 * right.first)) % 1000003;
    any() = {client.submit(mix, left.future, right.future, count), first, count};
    if (random() % 40 == 0) REQUIRE(is_ramp(result_of(left.future), left.first, left.count));
  }
  for (const Node& node : nodes) CHECK(is_ramp(result_of(node.future), node.first, node.count));
}

TEST_CASE_METHOD(Rig, "a chain of 100,000 tasks ends, whether it runs or its start is cancelled") {
  const auto add = define_add(client);
  const auto chain_from = [&](Future<long> last) {
    for (int step = 0; step < 100'000; ++step) last = client.submit(add, last, 1);
    return last;
  };
  const auto doomed = client.submit(add, 0, 0);
  const auto doomed_end = chain_from(doomed);
  CHECK(doomed.cancel());
  CHECK_THROWS_AS(result_of(doomed_end), Cancelled);

  const auto end = chain_from(client.submit(add, 0, 0));
  join({"a"});
  join({"b"});
  CHECK(result_of(end) == 100'000);
}

TEST_CASE_METHOD(Rig, "a failed input fails its dependants with the first cause, and none runs") {
  const auto broken = client.define<Numbers(long)>(c_text(R"(
      void broken(long n, long* y) { if (n > 0) __builtin_trap(); })"),
                                                   {.shapes = "out y[n]"});
  const auto next = define_next(client);
  const auto meet = define_meet(client);
  const Tally tally;
  const auto middle = client.submit(next, client.submit(broken, 3));
  const auto early = client.submit(meet, client.submit(next, middle), tally.path(), 0);
  join({"a"});
  join({"b"});
  CHECK_THROWS_AS(result_of(early), KernelCrashed);
  CHECK_THROWS_WITH(result_of(early), Contains("broken") && Contains("SIGILL"));

  const auto late = client.submit(meet, middle, tally.path(), 0);
  CHECK_THROWS_AS(result_of(late), KernelCrashed);
  CHECK_THROWS_WITH(result_of(late), Contains("broken"));
  CHECK(tally.count() == 0);
}

TEST_CASE_METHOD(Rig, "cancelling a running input cancels its dependants and frees its slot") {
  join({"a"});
  const auto add = define_add(client);
  const Tally tally;
  const auto running = client.submit(define_meet(client), ramp(0, 1), tally.path(), 2);
  const auto dependant = client.submit(add, client.submit(add, running, 1), 1);
  REQUIRE(tally.reaches(1));
  CHECK(running.cancel());
  CHECK_THROWS_AS(result_of(dependant), Cancelled);
  CHECK(result_of(client.submit(add, 1, 2)) == 3);
}

TEST_CASE_METHOD(Rig, "reduce is a tree whose shape doesn't depend on which input ends first") {
  const auto pair = client.define<std::string(std::string_view, std::string_view)>(cpp_text(R"cpp(
#include <string>
    std::string pair(std::string a, std::string b) {
      return "(" + a + b + ")";
    })cpp"));
  const auto letter =
      client.define<std::string(long, std::string_view, long)>(marking(R"(
      void letter(long index, const char* tally, long quorum, char* text) {
        mark(tally, quorum);
        text[0] = 'a' + index;
      })"),
                                                               {.shapes = "out text[2]"});
  join({"a", 4});
  join({"b", 4});
  const auto reduce_ending_in = [&](const std::vector<std::size_t>& order) {
    const std::vector<Tally> gates(order.size());
    std::vector<Future<std::string>> letters;
    letters.reserve(gates.size());
    for (const Tally& gate : gates) {
      letters.push_back(client.submit(letter, std::ssize(letters), gate.path(), 2));
    }
    const auto whole = client.reduce(pair, letters);
    for (const std::size_t index : order) {
      gates[index].add();
      result_of(letters[index]);
    }
    return result_of(whole);
  };
  CHECK(reduce_ending_in({0, 1, 2, 3}) == "((ab)(cd))");
  CHECK(reduce_ending_in({2, 1, 3, 0}) == "((ab)(cd))");
  CHECK(reduce_ending_in({4, 0, 3, 2, 1}) == reduce_ending_in({1, 2, 3, 4, 0}));
}

TEST_CASE_METHOD(Rig, "reduce keeps its inputs and partial results on the workers") {
  const auto a = join({"a"});
  const auto b = join({"b"});
  const auto plus = client.define<Numbers(NumbersIn, NumbersIn)>(c_text(R"(
      void plus(const long* a, const long* b, long n, long* y) {
        for (long i = 0; i < n; ++i) y[i] = a[i] + b[i];
      })"),
                                                                 {.shapes = "a[n] b[n] out y[n]"});
  const auto make_ramp = define_ramp(client);
  std::vector<Future<Numbers>> parts(9);
  for (auto& part : parts) part = client.submit(make_ramp, 1, large);
  const auto total = client.submit(define_sum(client), client.reduce(plus, parts));
  CHECK(result_of(total) == 9 * ramp_sum(1, large));

  const Traffic of_a = traffic_of(a.process.pid());
  const Traffic of_b = traffic_of(b.process.pid());
  CHECK(copies(of_a.sent_bytes) == copies(of_b.received_bytes));
  CHECK(copies(of_b.sent_bytes) == copies(of_a.received_bytes));
  CHECK(copies(traffic_of(scheduler()).received_bytes) == 0);
}
