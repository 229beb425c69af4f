// Rounds of plain tasks, a map and more layers of one long graph, with every result checked.
#pragma once

#include <deque>
#include <vector>

#include "harness/gate.hpp"

namespace kernelcast::testing {

class Workload {
 public:
  Workload(Client& client, long tasks_a_round);

  /// Returns once so many of the round's plain tasks have ended. It can't end before `release`.
  void start_round(long finished_tasks);
  /// Of the latest round's plain tasks.
  [[nodiscard]] long unfinished_tasks() const;
  [[nodiscard]] bool is_under_way() const { return !salt_.first.done(); }
  void release() const { gates_.back().open(); }
  /// Waits for all rounds but the latest `spared`, and checks their results.
  void check_rounds(std::size_t spared);
  /// Checks all that is left, and the graph's last values in full.
  void finish();

  [[nodiscard]] long checked_tasks() const { return checked_tasks_; }

 private:
  struct Node {
    Future<Numbers> future;
    Numbers expected;
  };

  struct Round {
    long first = 0;

    std::vector<Future<long>> tasks;
    Future<Numbers> rows;
    std::vector<std::pair<Future<long>, long>> sums;  ///< Each with what it must be.
  };

  void add_layer(Round& round);
  void add_gated_node();

  Client& client_;
  long tasks_a_round_;
  Kernel<long(long)> scramble_;
  Kernel<Numbers(NumbersIn, NumbersIn, NumbersIn, long)> mix_;
  Kernel<long(NumbersIn)> sum_;
  Step step_;
  Numbers table_;
  Handle<Numbers> put_table_;
  std::vector<Node> layer_;
  /// A small result that the next layer takes, and what it must be.
  std::pair<Future<long>, long> salt_;
  std::deque<Round> rounds_;
  std::deque<Gate> gates_;  ///< They outlast their rounds, since a lost value is made again.
  long started_tasks_ = 0;
  long checked_tasks_ = 0;
};

}  // namespace kernelcast::testing
