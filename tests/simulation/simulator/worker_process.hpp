// One run of a worker: its real state machine, with a simulated shell and storage.
#pragma once

#include "simulator/peer.hpp"
#include "simulator/runners.hpp"
#include "worker/core.hpp"

namespace kernelcast::simulator {

class WorkerProcess final : public Peer, worker::Storage {
 public:
  /// `on_exit` is called however it ends.
  WorkerProcess(World& world, const WorkerPlan& plan, Action on_exit);

  /// As on SIGTERM.
  void drain();
  /// As on SIGUSR1. After `hand_over`, it gives up its tasks if it has large values.
  void retire(std::optional<Duration> hand_over);
  void kill_runner() { runners_.kill_any(); }
  /// It spills values for so long, and starts no task meanwhile.
  void crowd(Duration time);
  /// Empty if it keeps no task and no value.
  std::string leftovers();

 private:
  void on_envelope(Connection& connection, const Bytes& envelope) override;
  void on_quiet() override;
  void on_death(bool with_host) override;
  void start_over() override { core_.start_over(world_.now()); }
  void give_up() override;
  [[nodiscard]] bool welcomed_on_connection() const override { return core_.connected(); }
  [[nodiscard]] bool was_poisoned() const override { return runners_.poisoned(); }

  void keep(wire::ValueId value, store::Blob blob) override;
  void drop(wire::ValueId value) override { depot().drop(value); }
  void fetch(const wire::Fetch& order, Ticket ticket) override;
  void push(wire::ValueId value, const wire::Location& scheduler) override;
  void hash(wire::ValueId value) override;
  bool crowded() override { return world_.now() < crowded_until_; }
  wire::DepotCounts counts() override { return {.memory_bytes = depot().shelf.size()}; }
  store::Blob find(wire::ValueId value);

  Compilers compilers_;
  Runners runners_;
  worker::Core core_;
  Action on_exit_;
  Time crowded_until_;
  std::set<wire::ValueId> heard_of_;
};

}  // namespace kernelcast::simulator
