// A cluster of three hosts, and all that a chaos test may do to it.
#pragma once

#include <array>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include <kernelcast/kernelcast.hpp>

#include "harness/programs.hpp"
#include "switch.hpp"

namespace kernelcast::testing {

/// A fault loses one worker at most, and has healed when it returns.
struct Fault {
  std::string name;
  std::function<void()> strike;
};

class Victims {
 public:
  /// Without a switch, which outlives this, everything is on loopback.
  Victims(Transport transport, Switch* network, std::mt19937& random);

  Client& client() { return client_; }
  std::vector<Fault> process_faults();
  std::vector<Fault> partitions();
  /// Returns once all workers are there.
  void await_workers();

 private:
  static constexpr std::size_t hosts = 3;

  static std::string name_of(std::size_t worker);
  std::size_t any_worker();
  void start_worker(std::size_t worker);
  void await_loss_of(std::size_t worker);
  void pause_briefly();
  /// Returns those that it reached.
  std::vector<pid_t> signal_runners(int signal);
  void freeze_runners();
  void end_worker(std::size_t worker, int signal);
  void kill_scheduler(bool with_worker);
  void freeze_worker(bool until_lost);
  void freeze_scheduler(bool until_lost);
  void cut_off_worker();
  void cut_off(const std::string& host);
  void part_workers();

  Transport transport_;
  Switch* network_;
  std::mt19937& random_;
  Cluster cluster_;
  Client client_;
  std::array<Process*, hosts> workers_{};
};

}  // namespace kernelcast::testing
