// A cluster with a client, whose processes the tests kill, freeze and start again.
#pragma once

#include <csignal>
#include <string>
#include <vector>

#include <catch2/catch.hpp>

#include "harness/gate.hpp"
#include "harness/programs.hpp"

namespace kernelcast::testing {

using Flags = std::vector<std::string>;

/// So many numbers make a value that stays on its worker.
constexpr long large = 100'000;

/// Over TCP each process passes for a host of its own.
struct Rig {
  explicit Rig(Transport way = Transport::tcp, Flags scheduler_flags = {});

  /// Returns once it has joined.
  Process& join(const std::string& name, int slots = 1, Flags flags = {});
  [[nodiscard]] bool has_worker(const std::string& name) const;
  /// These return once the scheduler sees it so.
  void await_worker(const std::string& name) const;
  void await_loss_of(const std::string& name) const;
  void kill_scheduler();

  Transport transport;
  Cluster cluster;
  Client client = Client::connect(cluster.file());
};

/// For a test in which silence has to be noticed.
inline Flags short_heartbeats() { return {"--heartbeat-timeout", "2"}; }

/// Returns once all its threads have stopped, which the signal alone doesn't ensure.
void freeze(const Process& process);
/// Fails the test unless the process ends.
ExitStatus ending_of(Process& process);

}  // namespace kernelcast::testing
