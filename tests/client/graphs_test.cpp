// Futures and handles as arguments, through the public interface and real clusters.
#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;
using Doubles = std::vector<double>;

namespace {

/// Enough doubles to be a large value.
constexpr long many = 300'000;

Kernel<Doubles(long, double)> define_fill(Client& client) {
  return client.define<Doubles(long, double)>(cpp_text(R"(
      #include <stdexcept>
      #include <vector>
      std::vector<double> fill(long count, double x) {
        if (count < 0) throw std::domain_error("negative");
        return std::vector<double>(count, x);
      })"));
}

Kernel<double(std::span<const double>, double)> define_total(Client& client) {
  return client.define<double(std::span<const double>, double)>(
      c_text("double total(const double* x, long n, double sum) { while (n--) sum += x[n]; return "
             "sum; }"),
      {.shapes = "x[n]"});
}

std::uint64_t bytes_held(const Client& client) {
  const Status status = client.status();
  std::uint64_t bytes = status.values.memory_bytes;
  for (const auto& worker : status.workers) bytes += worker.values.memory_bytes;
  return bytes;
}

template <class Call, class... Arguments>
concept Submits = requires(Client client, Kernel<Call> kernel, Arguments... arguments) {
  client.submit(kernel, arguments...);
};
static_assert(Submits<int(double), Future<int>> && !Submits<int(int), Future<double>>);
static_assert(Submits<int(std::span<const double>), Handle<Doubles>>);
static_assert(!Submits<int(std::span<const float>), Handle<Doubles>>);
static_assert(!Submits<int(int), Future<void>> && !Submits<int(int), Future<std::tuple<int, int>>>);

}  // namespace

TEST_CASE("a long chain of futures runs though only its end is kept") {
  Client client({.workers = 2, .slots = 1});
  const auto add = define_add(client);
  Future<long> last = client.submit(add, 0, 0);
  for (int link = 0; link < 20'000; ++link) last = client.submit(add, last, 1);
  CHECK(last.get() == 20'000);
  CHECK(client.submit(add, last, last).get() == 40'000);
}

TEST_CASE("members of tuples are futures and arguments, and numbers convert on the way") {
  Client client({.slots = 1});
  const auto split = client.define<std::tuple<int, Doubles>(int)>(cpp_text(R"(
      #include <tuple>
      #include <vector>
      std::tuple<int, std::vector<double>> split(int n) { return {n, std::vector<double>(n, 2)}; })"));
  const auto total = define_total(client);
  const int count = GENERATE(3, int{many});
  const auto both = client.submit(split, count);
  if (GENERATE(false, true)) both.wait();
  CHECK(client.submit(total, both.element<1>(), both.element<0>()).get() == 3.0 * count);
  CHECK(both.element<0>().get() == count);
  const auto twos = both.element<1>();
  CHECK(std::ranges::count(twos.view(), 2.0) == count);
  CHECK(twos.view().data() == twos.view().data());
  CHECK(client.map(split, std::vector{1, 2}).element<1>().get() ==
        std::vector<Doubles>{{2}, {2, 2}});
}

TEST_CASE("a failed or cancelled input fails all that depend on it with the first cause") {
  Client client({.slots = 1});
  const auto fill = define_fill(client);
  const auto total = define_total(client);
  const auto bad = client.submit(fill, -1, 0);
  if (GENERATE(false, true)) bad.wait();
  const auto end = client.submit(fill, 1, client.submit(total, bad, 0));
  const auto rows = client.map(total, bad, Doubles{1, 2});
  const auto cause = Catch::Message("fill: threw std::domain_error: negative");
  CHECK_THROWS_MATCHES(end.get(), KernelError, cause);
  CHECK_THROWS_MATCHES(rows.get(), KernelError, cause);

  const TemporaryFolder folder;
  const auto held = client.submit(define_gate(client), (folder.path() / "in").string(), "/nowhere");
  const auto after = client.submit(fill, held, 0);
  held.cancel();
  CHECK_THROWS_MATCHES(after.get(), Cancelled, Catch::Message("gate: was cancelled"));
}

TEST_CASE("any value can be put") {
  struct Point {
    float x;
    double y;
  };
  Client client({.slots = 1});
  using Call = double(Point, std::span<const Point>, View<const int, 2>, std::string_view,
                      std::vector<std::string>, long);
  const auto mix = client.define<Call>(cpp_text(R"(
      #include <kernelcast/view.hpp>
      #include <span>
      #include <string>
      #include <vector>
      struct Point { float x; double y; };
      double mix(Point p, std::span<const Point> ps, kernelcast::View<const int, 2> grid,
                 std::string_view text, const std::vector<std::string>& words, long n) {
        return p.y + ps.back().x + grid(1, 2) + text.size() + words[1].size() + n;
      })"));
  const std::vector<Point> points(GENERATE(5, many), {20, 0});
  Array<int, 2> grid({2, 3});
  grid(1, 2) = 300;
  const Handle<std::vector<Point>> shared = client.put(std::span(points));
  const Handle<Array<int, 2>> viewed = client.put(grid.view());
  const auto words = client.put(std::vector<std::string_view>{"a", "bcde"});
  grid(1, 2) = 0;
  CHECK(client
            .submit(mix, client.put(Point{0, 1}), shared, viewed, client.put("abc"), words,
                    client.put(short{5000}))
            .get() == 5328);
}

TEST_CASE("extents of what was put are checked at once, and those of futures by the runner") {
  Client client({.slots = 1});
  const auto dot = client.define<double(Doubles, Doubles)>(
      c_text("double dot(const double* a, const double* b, long n) { return n; }"),
      {.shapes = "a[n] b[n]"});
  CHECK_THROWS_AS(client.submit(dot, client.put(Doubles(many)), Doubles(2)), ArgumentError);
  const auto late = client.submit(dot, client.submit(define_fill(client), many, 0), Doubles(2));
  CHECK_THROWS_AS(late.get(), ArgumentError);
}

TEST_CASE("large values cross the network once and are freed with their last future") {
  Cluster cluster;
  auto client = Client::connect(cluster.file());
  const auto fill = define_fill(client);
  const auto total = define_total(client);
  {
    const Handle<Doubles> ones = client.put(Doubles(many, 1));
    const auto rows = client.map(total, ones, Doubles(200, 1));
    cluster.add_worker("far", 1, {}, {"KERNELCAST_HOST_ID=far"});
    CHECK(rows.get() == Doubles(200, many + 1));

    const auto twos = client.submit(fill, many, 2);
    CHECK(client.submit(total, twos, 0).get() == 2 * many);
    CHECK(client.status().workers.at(0).values.sent_bytes == 0);
    CHECK(twos.get() == Doubles(many, 2));
    CHECK(client.submit(total, twos, 1).get() == (2 * many) + 1);
    CHECK(client.status().workers.at(0).values.received_bytes / (8 * many) == 1);

    CHECK(client.map(total, Doubles(many, 3), Doubles(200, 0)).get() == Doubles(200, 3 * many));
    CHECK(client.status().workers.at(0).values.received_bytes / (8 * many) == 2);
  }
  CHECK(eventually([&] { return bytes_held(client) == 0; }));
}

TEST_CASE("a map's rows may be large in both directions") {
  Client client({.slots = 2});
  const auto rows = client.map(define_fill(client), many, Doubles{1, 2, 3}).get();
  CHECK(rows.at(2) == Doubles(many, 3));
  CHECK(client.map(define_total(client), rows, 0).get() == Doubles{many, 2 * many, 3 * many});
  CHECK(eventually([&] { return bytes_held(client) == 0; }));
}

TEST_CASE("a map's future is an argument, and its failed row fails the dependant") {
  Client client({.slots = 2});
  const auto total = define_total(client);
  const auto fill = define_fill(client);
  const auto corner = client.define<double(View<const double, 2>)>(
      c_text("double corner(long m, long n, const double a[m][n]) { return a[m - 1][n - 1]; }"));
  const bool waits = GENERATE(false, true);
  const auto passed = [&](auto future) {
    if (waits) future.wait();
    return future;
  };
  const auto ones = [&] { return passed(client.map(total, Doubles{1}, Doubles(many, 0))); };
  CHECK(client.submit(total, ones(), 0).get() == many);
  CHECK(client.map(total, ones(), Doubles{0, 1}).get() == Doubles{many, many + 1});
  CHECK(client.submit(corner, passed(client.map(fill, 3, Doubles{4, 5}))).get() == 5);
  CHECK_THROWS_WITH(client.submit(corner, passed(client.map(fill, std::vector{1, 2}, 0))).get(),
                    Contains("different shapes"));
  CHECK_THROWS_MATCHES(client.submit(corner, passed(client.map(fill, std::vector{1, -1}, 0))).get(),
                       KernelError,
                       Catch::Message("row 1: fill: threw std::domain_error: negative"));
  CHECK(eventually([&] { return bytes_held(client) == 0; }));
}

TEST_CASE("reduce keeps the order, in a tree that depends only on the count") {
  Client client({.slots = 2});
  const auto join = client.define<std::string(std::string_view, std::string_view)>(cpp_text(R"code(
      #include <string>
      std::string join(std::string_view a, std::string_view b) {
        return a.empty() ? std::string(b) : "(" + std::string(a) + std::string(b) + ")";
      })code"));
  std::vector<Future<std::string>> letters;
  CHECK_THROWS_AS(client.reduce(join, letters), ArgumentError);
  for (const char* letter : {"a", "b", "c", "d", "e"})
    letters.push_back(client.submit(join, "", letter));
  CHECK(client.reduce(join, letters).get() == "(((ab)c)(de))");
  CHECK(client.reduce(join, {letters[0]}).get() == "a");
}

TEST_CASE("a finished large result outlives its client unless it was passed on") {
  std::optional<Client> client(ClusterOptions{.slots = 1});
  const auto fill = define_fill(*client);
  const auto kept = client->submit(fill, many, 1);
  const auto passed = client->submit(fill, many, 2);
  client->submit(define_total(*client), passed, 0).wait();
  kept.wait();
  client.reset();
  CHECK(kept.get() == Doubles(many, 1));
  CHECK_THROWS_MATCHES(
      passed.get(), ClusterError, Catch::Predicate<ClusterError>([](const auto& error) {
        return std::string_view(error.what()).starts_with("fill: its large result was passed");
      }));
}

TEST_CASE("another client's future is passed by value once it is done") {
  Client client({.slots = 1});
  Client other({.slots = 1});
  const auto total = define_total(client);
  const auto made = other.submit(define_fill(other), GENERATE(2, many), 1);
  made.wait();
  CHECK(client.submit(total, made, 0).get() == static_cast<double>(made.view().size()));
  CHECK(client.submit(total, other.put(Doubles(many, 1)), 0).get() == many);
  const TemporaryFolder folder;
  const auto held = other.submit(define_gate(other), (folder.path() / "in").string(), "/nowhere");
  CHECK_THROWS_WITH(client.submit(total, made, held),
                    Contains("unfinished future of another client"));
}

TEST_CASE("a memoized call runs once, however its arguments come") {
  const TemporaryFolder cache;
  const Doubles ones(GENERATE(4, many), 1);
  const auto sum = static_cast<double>(ones.size());
  for (const bool again : {false, true}) {
    Client client({.slots = 1, .cache_dir = cache.path()});
    const auto total = define_total(client).options({.memoize = true}).options({.retries = 1});
    const auto first = client.submit(total, ones, 1);
    CHECK(first.get() == sum + 1);
    CHECK(first.timing().memoized == again);
    CHECK(client.submit(total, client.put(ones), 1).timing().memoized);
    CHECK(client.submit(total, client.submit(define_fill(client), ones.size(), 1), 1)
              .timing()
              .memoized);
    const auto rows = client.map(total, ones, Doubles{1, 2});
    CHECK(rows.get() == Doubles{sum + 1, sum + 2});
    CHECK(rows.timing().memoized == again);
    CHECK_FALSE(client.submit(total.options({.memoize = false}), ones, 1).timing().memoized);
  }
}

TEST_CASE("a value over 4 GiB is made, passed on and read in place", "[slow]") {
  constexpr long size = (4L << 30) + 100;
  Client client({.slots = 1, .memory_bytes = 2 * size});
  const auto make = client.define<std::vector<std::uint8_t>(long)>(
      c_text("void make(long n, unsigned char* x) { x[n - 1] = 7; }"), {.shapes = "out x[n]"});
  const auto last = client.define<int(std::span<const std::uint8_t>)>(
      c_text("int last(const unsigned char* x, long n) { return x[n - 1]; }"), {.shapes = "x[n]"});
  const auto made = client.submit(make, size);
  CHECK(client.submit(last, made).get() == 7);
  REQUIRE(made.view().size() == size);
  CHECK(made.view().back() == 7);
}
