// `imap`, through the public interface and a real embedded cluster.
#include <ranges>
#include <sstream>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

static_assert(std::ranges::input_range<Stream<long>>);

TEST_CASE("imap reads endless input only a bounded way ahead, in batches") {
  Client client({.slots = 2});
  long produced = 0;
  auto numbers = std::views::iota(0L) | std::views::transform([&](long x) { return produced = x; });
  long read = 0;
  long wrong = 0;
  long most_ahead = 0;
  for (const long sum : client.imap(define_add(client), numbers, client.put(10L))) {
    wrong += sum != read + 10 ? 1 : 0;
    most_ahead = std::max(most_ahead, produced - read);
    if (++read == 500'000) break;
  }
  CHECK(wrong == 0);
  CHECK(most_ahead < 150'000);
  CHECK(client.status().tasks.done < 50'000);
}

TEST_CASE("imap takes single-pass ranges and temporary rows, and ends with the shortest") {
  Client client({.slots = 1});
  const auto repeat = client.define<std::string(std::string_view, int)>(cpp_text(R"(
      #include <string>
      std::string repeat(std::string_view s, int n) {
        std::string all;
        while (n-- > 0) all += s;
        return all;
      })"));
  std::istringstream counts("1 2 3");
  const auto names =
      std::views::iota(7) | std::views::transform([](int x) { return std::to_string(x); });
  std::vector<std::string> all;
  std::ranges::copy(client.imap(repeat, names, std::views::istream<int>(counts)),
                    std::back_inserter(all));
  CHECK(all == std::vector<std::string>{"7", "88", "999"});
  auto none = client.imap(repeat, "x", std::vector<int>());
  CHECK(none.begin() == none.end());
}

TEST_CASE("imap throws a row's error in its place, and the input's after the rows before it") {
  std::optional<Client> client(ClusterOptions{.slots = 1});
  const auto picky =
      client->define<int(int)>(cpp_text("int picky(int x) { if (x == 700) throw 1; return x; }"));
  auto stream = client->imap(picky, std::views::iota(0) | std::views::transform([](int x) {
                                      if (x == 1000) throw std::out_of_range("no more");
                                      return x;
                                    }));
  auto position = stream.begin();
  for (int row = 0; row < 999; ++row, ++position) {
    if (row != 700) {
      REQUIRE(*position == row);
      continue;
    }
    CHECK_THROWS_MATCHES(
        *position, KernelError,
        Catch::Predicate<KernelError>([](const auto& error) { return error.row() == 700; }));
  }
  CHECK(*position == 999);
  CHECK_THROWS_AS(++position, std::out_of_range);
  CHECK(position == stream.end());

  CHECK_THROWS_AS(client->imap(picky.options({.retries = -1}), std::views::iota(0)), ArgumentError);
  auto late = client->imap(picky, std::views::iota(0));
  client.reset();
  CHECK_THROWS_AS(late.begin(), ClusterError);
}
