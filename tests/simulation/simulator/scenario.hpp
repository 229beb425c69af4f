// What a seed decides before anything runs: the cluster, the kernels and the kinds of work.
#pragma once

#include <vector>

#include "scheduler/state.hpp"
#include "simulator/dice.hpp"

namespace kernelcast::simulator {

struct KernelPlan {
  enum class Fate : std::uint8_t { compiles, declined, suits_first_worker };

  wire::Identity identity;
  Bytes body;
  Fate fate = Fate::compiles;
  std::uint8_t usual_length = 0;
};

struct WorkerPlan {
  std::size_t index = 0;
  std::string host;
  std::uint32_t slots = 1;
  bool has_data_port = true;
  bool has_disk_cache = true;
};

/// Percentages. Each is 0 in many scenarios, so that no kind of work always hides another's bugs.
struct Habits {
  std::size_t links = 0;
  std::size_t large = 0;
  std::size_t memoized = 0;
  std::size_t misconduct = 0;
  std::size_t poison = 0;
  std::size_t long_tasks = 0;
  std::size_t options = 0;
  std::size_t puts = 0;
  std::size_t maps = 0;
  std::size_t chains = 0;
  std::size_t cancels = 0;
  std::size_t drops = 0;
  std::size_t requests = 0;
};

struct Scenario {
  explicit Scenario(Dice& dice);

  /// Its place in `kernels`.
  [[nodiscard]] std::size_t kernel_with(const Digest& id) const;
  [[nodiscard]] std::uint32_t least_slots() const;

  std::vector<KernelPlan> kernels;
  std::vector<WorkerPlan> workers;
  std::vector<std::string> client_hosts;
  std::size_t acts_per_client = 0;
  Habits habits;
  scheduler::Limits limits;
  std::size_t lineage_bytes = wire::max_lineage_bytes;
  Duration most_latency{};
  Duration longest_pause{};  ///< Between a user's acts.
};

constexpr std::string_view scheduler_host = "head";

}  // namespace kernelcast::simulator
