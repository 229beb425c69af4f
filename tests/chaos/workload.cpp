#include "workload.hpp"

#include <algorithm>

#include <catch2/catch.hpp>

namespace kernelcast::testing {
namespace {

constexpr long width = 4;
constexpr long layers_a_round = 2;
/// Enough for a value to stay on its worker.
constexpr long node_numbers = 20'000;
constexpr long rows_a_round = 5000;
constexpr long modulus = 1'000'003;

/// Runners are killed on purpose, which counts as a task's own crash.
constexpr TaskOptions tolerant{.retries = 100};

constexpr long scrambled(long x) { return ((x * x) + 7) % modulus; }

long sum_of(const Numbers& numbers) { return std::accumulate(numbers.begin(), numbers.end(), 0L); }

Kernel<long(long)> define_scramble(Client& client) {
  // The loop makes tasks slower than their submission, so that a fault finds many under way.
  return client.define<long(long)>(c_text(R"(
      long scramble(long x) {
        for (volatile int turn = 0; turn < 10000; turn = turn + 1) {}
        return (x * x + 7) % 1000003;
      })"));
}

auto define_mix(Client& client) {
  return client.define<Numbers(NumbersIn, NumbersIn, NumbersIn, long)>(
      c_text(R"(
      void mix(const long* a, const long* b, const long* table, long n, long salt, long* y) {
        for (long i = 0; i < n; ++i) y[i] = (3 * a[i] + b[n - 1 - i] * table[i] + salt) % 1000003;
      })"),
      {.shapes = "a[n] b[n] table[n] out y[n]"});
}

}  // namespace

Workload::Workload(Client& client, long tasks_a_round)
    : client_(client),
      tasks_a_round_(tasks_a_round),
      scramble_(define_scramble(client).options(tolerant)),
      mix_(define_mix(client).options(tolerant)),
      sum_(define_sum(client).options(tolerant)),
      step_(define_step(client).options(tolerant)),
      table_(ramp(11, node_numbers)),
      put_table_(client.put(table_)),
      salt_(client.submit(scramble_, 1), scrambled(1)) {
  const auto make = define_ramp(client).options(tolerant);
  for (long first = 0; first < width; ++first) {
    layer_.push_back({client.submit(make, first, node_numbers), ramp(first, node_numbers)});
  }
}

void Workload::add_layer(Round& round) {
  std::vector<Node> next;
  for (std::size_t index = 0; index < layer_.size(); ++index) {
    const Node& a = layer_[index];
    const Node& b = layer_[(index + 1) % layer_.size()];
    Node& node = next.emplace_back(
        Node{client_.submit(mix_, a.future, b.future, put_table_, salt_.first), {}});
    for (long i = 0; i < node_numbers; ++i) {
      const long other = b.expected[node_numbers - 1 - i] * table_[i];
      node.expected.push_back(((3 * a.expected[i]) + other + salt_.second) % modulus);
    }
    round.sums.emplace_back(client_.submit(sum_, node.future), sum_of(node.expected));
  }
  salt_ = round.sums.back();
  layer_ = std::move(next);
}

void Workload::add_gated_node() {
  Node& node = layer_.front();
  node.future = client_.submit(step_, node.future, gates_.emplace_back().path());
  for (long& number : node.expected) ++number;
}

void Workload::start_round(long finished_tasks) {
  Round& round = rounds_.emplace_back();
  round.first = started_tasks_;
  for (long layer = 0; layer < layers_a_round; ++layer) {
    if (layer == layers_a_round - 1) add_gated_node();
    add_layer(round);
  }
  round.rows = client_.map(scramble_, ramp(round.first, rows_a_round));
  while (std::ssize(round.tasks) < tasks_a_round_) {
    round.tasks.push_back(client_.submit(scramble_, started_tasks_++));
  }
  result_of(round.tasks.at(finished_tasks));
}

long Workload::unfinished_tasks() const {
  return std::ranges::count(rounds_.back().tasks, false, &Future<long>::done);
}

void Workload::check_rounds(std::size_t spared) {
  for (; rounds_.size() > spared; rounds_.pop_front()) {
    const Round& round = rounds_.front();
    long wrong = 0;
    for (long x = round.first; const auto& task : round.tasks) {
      if (result_of(task) != scrambled(x++)) ++wrong;
      ++checked_tasks_;
    }
    const Numbers rows = result_of(round.rows);
    REQUIRE(std::ssize(rows) == rows_a_round);
    for (long x = round.first; const long row : rows) {
      if (row != scrambled(x++)) ++wrong;
    }
    REQUIRE(wrong == 0);
    for (const auto& [sum, expected] : round.sums) REQUIRE(result_of(sum) == expected);
  }
}

void Workload::finish() {
  check_rounds(0);
  for (const Node& node : layer_) CHECK((result_of(node.future) == node.expected));
}

}  // namespace kernelcast::testing
