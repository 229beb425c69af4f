// One run of the scheduler: its real state machine, with a simulated shell, depot and disk.
#pragma once

#include <map>
#include <memory>

#include "scheduler/core.hpp"
#include "simulator/connection.hpp"
#include "simulator/depot.hpp"

namespace kernelcast::simulator {

class SchedulerProcess final : public Party, scheduler::Archive, scheduler::Storage {
 public:
  explicit SchedulerProcess(World& world);

  Connection& accept(Party& peer);
  void set_congested(const Connection& connection, bool congested);
  /// Empty if it keeps no task and no value.
  [[nodiscard]] std::string leftovers() const;
  [[nodiscard]] bool has_clients() const { return !core_.state().clients.empty(); }

 private:
  void on_envelope(Connection& connection, const Bytes& envelope) override;
  void on_closed(Connection& connection) override;
  void on_quiet() override;
  void on_death(bool with_host) override;
  /// Follows each event of the state machine.
  void check();
  /// Has the state machine hear from the disk, in a while.
  void answer(Action event);
  void note_uploads();

  void save(const scheduler::Publication& publication) override;
  [[nodiscard]] const wire::Location& location() const override { return depot_.location(); }
  [[nodiscard]] wire::DepotCounts counts() const override { return {}; }
  void shelve(wire::ValueId value, store::Blob blob) override;
  store::Blob find(wire::ValueId value) override;
  bool has(wire::ValueId value) override { return depot_.shelf.contains(value); }
  void drop(wire::ValueId value) override { depot_.drop(value); }
  void hash(wire::ValueId value) override;
  void recall(const Digest& call, std::vector<Digest> keys) override;
  void keep(const Digest& call, const Digest& key, scheduler::Packed results) override;

  Depot depot_;
  scheduler::Core core_;
  std::map<wire::PeerId, std::unique_ptr<Connection>> connections_;
  std::set<wire::PeerId> workers_;
  std::set<Digest> had_bodies_;
  int unannounced_pushes_ = 0;
};

}  // namespace kernelcast::simulator
