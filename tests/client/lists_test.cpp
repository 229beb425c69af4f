// Lists of strings and of arrays through the public interface and a real embedded cluster.
#include <list>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;

namespace {

using Texts = std::vector<std::string>;
using Ragged = std::vector<std::vector<double>>;

struct Tagged {
  char tag;
  double value;
};

template <class K, class... Arguments>
concept Submittable = requires(Client client, K kernel, Arguments... arguments) {
  client.submit(kernel, arguments...);
};

static_assert(Submittable<Kernel<int(Texts)>, std::list<const char*>>);
static_assert(!Submittable<Kernel<int(Texts)>, std::string>);
static_assert(!Submittable<Kernel<int(Ragged)>, Texts>);
static_assert(!Submittable<Kernel<int(Ragged)>, std::vector<std::vector<float>>>);
static_assert(!Submittable<Kernel<int(Ragged)>, Array<double, 2>>);

Source with_containers(const std::string& code) {
  return cpp_text("#include <kernelcast/kernelcast.hpp>\n" + code);
}

Kernel<Texts(Texts)> define_reverse(Client& client) {
  return client.define<Texts(Texts)>(with_containers(R"(
      std::vector<std::string_view> reverse(std::span<const std::string_view> words) {
        if (!words.empty() && words[0] == "bad") throw 1;
        return {words.rbegin(), words.rend()};
      })"));
}

}  // namespace

TEST_CASE("a list of strings goes to a kernel and back, in a call, a map and a binding") {
  Client client;
  const auto reverse = define_reverse(client);
  CHECK(client.submit(reverse, Texts{"a", "", "žluť"}).get() == Texts{"žluť", "", "a"});
  CHECK(client.submit(reverse, Texts{}).get().empty());
  CHECK(client.submit(reverse, std::array{"x", "y"}).get() == Texts{"y", "x"});

  const std::vector<Texts> rows{{"a", "b"}, {}, {""}, {"abcdefghi"}};
  CHECK(client.map(reverse, rows).get() == std::vector<Texts>{{"b", "a"}, {}, {""}, {"abcdefghi"}});
  const auto bound = reverse.bind<Texts()>({{"words", Texts{"p", "q"}}});
  CHECK(client.submit(bound).get() == Texts{"q", "p"});
}

TEST_CASE("a list goes whole to each row of a map, and lists are members of tuples") {
  Client client;
  using Result = std::tuple<Ragged, long>;
  const auto first = client.define<Result(Ragged, long)>(with_containers(R"(
      std::tuple<std::vector<std::vector<double>>, long>
      first(std::vector<std::vector<double>> all, long count) {
        all.resize(count);
        return {all, count};
      })"));
  const Ragged all{{1, 2}, {}, {3}};
  CHECK(client.map(first, all, std::vector<long>{3, 0, 1}).get() ==
        std::vector<Result>{{all, 3}, {{}, 0}, {{{1, 2}}, 1}});
}

TEST_CASE("the items of a list may be matrices of structs") {
  Client client;
  using Grids = std::vector<Array<Tagged, 2>>;
  const auto copy = client.define<Grids(Grids)>(with_containers(R"(
      struct Tagged { char tag; double value; };
      auto copy(std::span<const kernelcast::View<const Tagged, 2>> grids) {
        return std::vector<kernelcast::Array<Tagged, 2>>(grids.begin(), grids.end());
      })"));
  Grids grids{Array<Tagged, 2>({0, 5}), Array<Tagged, 2>({2, 3})};
  grids[1](1, 2) = {'z', 4.5};
  const Grids back = client.submit(copy, grids).get();
  REQUIRE(back.size() == 2);
  CHECK(back[0].shape() == grids[0].shape());
  CHECK(back[1].shape() == grids[1].shape());
  CHECK(back[1](1, 2).tag == 'z');
  CHECK(back[1](1, 2).value == 4.5);
}

TEST_CASE("a million strings are one argument and one result") {
  Client client;
  Texts words;
  for (int index = 0; index < 1'000'000; ++index) words.push_back(std::to_string(index));
  const Texts back = client.submit(define_reverse(client), words).get();
  CHECK(std::equal(words.rbegin(), words.rend(), back.begin(), back.end()));
}

TEST_CASE("a list that is declared with other items is refused") {
  Client client;
  const Source source = with_containers("int f(std::vector<std::string> a) { return a.size(); }");
  CHECK_THROWS_WITH(client.define<int(Ragged)>(source),
                    Contains("declared as list of float64[:]") && Contains("a: list of string"));
}
