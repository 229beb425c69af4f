// Workers and clients that follow the protocol and do nothing else, each step chosen by chance.
#pragma once

#include <deque>
#include <map>
#include <random>
#include <set>

#include "pretended.hpp"

namespace kernelcast::testing {

class Chance {
 public:
  explicit Chance(std::uint64_t seed) : engine_(seed) {}
  std::uint64_t below(std::uint64_t count) { return engine_() % count; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  template <class Items>
  auto among(Items& items) {
    return std::next(items.begin(), static_cast<std::ptrdiff_t>(below(items.size())));
  }

 private:
  std::mt19937_64 engine_;
};

/// A task's arguments. Its value is a number that follows from this and from its inputs' numbers.
struct Call {
  // NOLINTNEXTLINE(performance-enum-size): no padding
  enum class Kind : std::uint32_t { small, large, fails };

  Kind kind = Kind::small;
  std::uint32_t salt = 0;

  [[nodiscard]] std::uint64_t result_of(std::span<const std::uint64_t> inputs) const;
};

constexpr std::uint64_t simulated_large_bytes = 1'000'000;

struct SimulatedWorker;

/// What the peers share.
struct World {
  /// Empty if the place has gone or lacks the value.
  std::optional<std::uint64_t> read(const wire::Location& from, wire::ValueId value);
  void push(wire::ValueId value, std::uint64_t number);

  Chance chance;
  PretendedArchive archive;
  PretendedStorage storage;
  scheduler::Core core{archive, storage};
  Time now;
  /// Each value's number, as its client works it out. Failed tasks have none.
  std::map<wire::ValueId, std::uint64_t> truth;
  std::map<std::string, SimulatedWorker*> workers;
};

struct SimulatedPeer {
  virtual ~SimulatedPeer() = default;
  virtual void on_message(const wire::Received& received) = 0;
  /// Does one thing that it has been asked to. Returns whether there was any.
  virtual bool work() = 0;

  wire::Outbox outbox;
  std::deque<Bytes> incoming;
};

struct SimulatedWorker final : SimulatedPeer {
  struct Task {
    std::uint16_t attempt = 0;
    Call call;
    std::vector<wire::ValueId> inputs;
  };

  SimulatedWorker(World& shared, const std::string& own_name);
  ~SimulatedWorker() override { world.workers.erase(name); }
  void on_message(const wire::Received& received) override;
  bool work() override;
  void run(wire::ValueId id, const Task& task);

  World& world;
  std::string name;
  std::map<wire::ValueId, Task> tasks;
  std::map<wire::ValueId, std::uint64_t> values;
  std::map<wire::ValueId, wire::Location> fetches;
  std::set<wire::ValueId> pushes;
};

struct SimulatedClient final : SimulatedPeer {
  struct Future {
    bool held = true;
    std::optional<wire::Outcome>
        end;  ///< A put counts as `stored`, and a cancellation as `failure`.
    bool getting = false;
  };

  SimulatedClient(World& shared, wire::ClientId own_id);
  void on_message(const wire::Received& received) override;
  bool work() override;
  void on_result(const wire::ResultRecord& result);

  /// Submits, puts, gets, cancels or drops something.
  void act();
  void submit();
  void put();
  void drop(wire::TaskId task);

  World& world;
  wire::ClientId id;
  std::map<wire::TaskId, Future> futures;
  std::map<wire::TaskId, wire::Location> fetches;
  std::set<wire::TaskId> pushes;
  std::set<wire::TaskId> cancelled;
  std::set<wire::TaskId> small_puts;
  bool welcomed = false;
  std::size_t values_checked = 0;
  std::size_t troubles = 0;  ///< Failures that are the cluster's, not a kernel's.
};

}  // namespace kernelcast::testing
