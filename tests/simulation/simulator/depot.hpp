// A process's large values, and their simulated transfers.
#pragma once

#include <map>
#include <memory>

#include "simulator/process.hpp"

namespace kernelcast::simulator {

/// As a store::Depot. Callbacks are events of its process.
class Depot {
 public:
  /// `trouble` is empty if all went well.
  using Done = std::function<void(const std::string& trouble)>;

  Depot(World& world, Process& process, wire::Location location);

  void fetch(const wire::Fetch& order, Done done);
  void push(wire::ValueId value, store::Blob blob, const wire::Location& to, Done done);
  /// Takes it off the shelf. Its own transfers end unreported, and a push to it fails.
  void drop(wire::ValueId value);
  /// Its process has died.
  void clear();

  /// Its transfers across the network fail, as when their connections break.
  void break_transfers();
  /// For so long it has no route to other workers, or to any depot of another host.
  void bar(Duration time, bool from_scheduler_too);

  [[nodiscard]] const wire::Location& location() const { return location_; }
  [[nodiscard]] bool is_idle() const { return shelf.empty() && transfers_.empty(); }

  std::map<wire::ValueId, store::Blob> shelf;
  /// The scheduler's.
  std::function<void(wire::ValueId value, std::uint64_t size_bytes)> on_pushed;

 private:
  struct Transfer {
    /// The other depot acts as it leaves each of the first two.
    enum class Step : std::uint8_t { asking, moving, answered };

    wire::ValueId value;
    Depot* other = nullptr;
    bool pushes = false;
    bool local = false;
    store::Blob blob;
    Done done;
    Step step = Step::asking;
    std::string trouble{};
    Duration waited{};
  };
  using Shared = std::shared_ptr<Transfer>;

  void start(const wire::Location& place, Transfer transfer);
  void go_on(const Shared& transfer);
  /// Returns whether it has to wait.
  bool meets_obstacle(Transfer& transfer);
  void take_step(const Shared& transfer);
  void finish(const Shared& transfer);

  World& world_;
  Process& process_;
  wire::Location location_;
  std::vector<Shared> transfers_;
  std::vector<std::weak_ptr<Transfer>> arrivals_;
  Time barred_until_;
  bool barred_from_scheduler_ = false;
};

}  // namespace kernelcast::simulator
