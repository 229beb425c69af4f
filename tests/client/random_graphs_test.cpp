// Random graphs on a real cluster, whose futures are read, dropped and cancelled at random moments.
#include <random>
#include <set>

#include <catch2/catch.hpp>

#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Longs = std::vector<long>;

namespace {

constexpr long modulus = 1'000'003;

/// A future, and what every element of its result must be.
struct Node {
  Future<Longs> future;
  long expected = 0;
  bool fails = false;
  /// For each task behind it: whether that has been cancelled.
  std::set<std::shared_ptr<bool>> ancestry;
  std::shared_ptr<bool> cancelled = std::make_shared<bool>();
};

/// Whether it ends as it should.
bool is_right(const Node& node) {
  try {
    return node.future.view().back() == node.expected && !node.fails;
  } catch (const KernelError&) {
    return node.fails;
  } catch (const Cancelled&) {
    return *node.cancelled ||
           std::ranges::any_of(node.ancestry, [](const auto& flag) { return *flag; });
  }
}

class Graph {
 public:
  Graph(Client& client, unsigned seed) : client_(&client), random_(seed) {
    for (Node& node : nodes_) node = leaf();
  }

  /// Replaces one node, and so drops its future.
  void step() {
    Node& victim = any();
    const Node& left = any();
    const Node& right = any();
    const long choice = below(100);
    if (choice < 2 && victim.future.cancel()) *victim.cancelled = true;
    if (choice >= 2 && choice < 8) REQUIRE(is_right(victim));
    if (choice < 8) return;
    if (choice < 40) return void(victim = leaf());
    const bool fails = choice == 40;
    auto ancestry = left.ancestry;
    ancestry.insert(right.ancestry.begin(), right.ancestry.end());
    ancestry.insert({left.cancelled, right.cancelled});
    victim = {choice < 90 ? client_->submit(join_, left.future, right.future, fails ? -1 : length())
                          : client_->map(row_, left.future, right.future, Longs(3)),
              (left.expected + right.expected) % modulus, fails || left.fails || right.fails,
              std::move(ancestry)};
  }

  void check_all() {
    for (const Node& node : nodes_) REQUIRE(is_right(node));
  }

 private:
  long below(long limit) { return static_cast<long>(random_() % static_cast<unsigned>(limit)); }
  long length() { return below(4) == 0 ? 20'000 : 2; }
  Node& any() { return nodes_.at(static_cast<std::size_t>(below(std::ssize(nodes_)))); }
  Node leaf() {
    const long value = below(modulus);
    const auto zeros = client_->put(Longs(static_cast<std::size_t>(length())));
    return {
        client_->submit(join_, zeros, Longs(static_cast<std::size_t>(length()), value), length()),
        value};
  }

  Client* client_;
  std::mt19937 random_;
  Source source_ = cpp_text(R"(
      #include <span>
      #include <vector>
      using Longs = std::span<const long>;
      long row(Longs a, Longs b, long) { return (a.back() + b.back()) % 1000003; }
      std::vector<long> join(Longs a, Longs b, long n) { return std::vector<long>(n, row(a, b, 0)); })");
  Kernel<Longs(Longs, Longs, long)> join_ =
      client_->define<Longs(Longs, Longs, long)>(source_, {.entry = "join"});
  Kernel<long(Longs, Longs, long)> row_ =
      client_->define<long(Longs, Longs, long)>(source_, {.entry = "row"});
  std::array<Node, 24> nodes_;
};

}  // namespace

TEST_CASE("every future of a random graph ends rightly, and no value is left behind") {
  Cluster cluster;
  cluster.add_worker("near");
  cluster.add_worker("far", 1, {}, {"KERNELCAST_HOST_ID=far"});
  auto client = Client::connect(cluster.file());
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Graph graph(client, seed);
    for (int step = 0; step < 400; ++step) graph.step();
    if (seed % 2 == 0) graph.check_all();
  }
  CHECK(eventually([&] {
    const Status status = client.status();
    return status.tasks.waiting + status.tasks.running + status.values.memory_bytes == 0 &&
           std::ranges::all_of(status.workers,
                               [](const auto& worker) { return worker.values.memory_bytes == 0; });
  }));
}
