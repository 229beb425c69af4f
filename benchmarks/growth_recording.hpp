// What a scheduler's state machine hears from a simulated cluster, kept so that it can be timed
// again without the simulation.
#pragma once

#include <cstdint>
#include <vector>

#include "support/bytes.hpp"
#include "support/time.hpp"
#include "wire/peer.hpp"

namespace kernelcast::bench {

struct SimulatedLoad {
  static constexpr std::uint32_t slots = 4;  ///< Of each worker.

  double task_s = 0;
  /// The unfinished tasks that the client keeps up for each slot.
  double tasks_per_slot = 0;
  std::size_t tasks_per_submission = 0;
  /// How many are timed, whatever the number of workers.
  std::uint64_t timed_tasks = 0;
};

class Recording {
 public:
  struct Event {
    Time time;
    wire::PeerId peer{};
    Bytes envelope;
  };

  /// Runs the simulation, and checks every result.
  Recording(std::size_t workers, const SimulatedLoad& load);

  /// Plays it to a new state machine, which answers each envelope by itself. Returns the CPU time
  /// for each task, once the cluster is in full swing.
  [[nodiscard]] double seconds_per_task() const;
  [[nodiscard]] double tasks_per_envelope() const;

 private:
  std::vector<Event> events_;
  std::size_t first_timed_ = 0;
  std::uint64_t timed_tasks_ = 0;
  std::uint64_t mail_bytes_ = 0;
};

}  // namespace kernelcast::bench
