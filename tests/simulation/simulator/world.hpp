// Everything that a simulated process can reach, and the facts against which outcomes are judged.
#pragma once

#include <map>
#include <set>

#include "simulator/scenario.hpp"
#include "simulator/stage.hpp"
#include "simulator/work.hpp"

namespace kernelcast::simulator {

class Depot;
class SchedulerProcess;

/// What really happened to the calls that had one errand.
struct History {
  int starts = 0;
  int crashes = 0;  ///< Of runners that were on it alone, whatever ended them.
  int workers_killed = 0;
  int workers_lost = 0;  ///< That it had been sent to.
  Time second_loss;
  /// A third was lost that had since shown that it was alive, and no other task had killed it.
  bool looks_guilty = false;
};

/// The seams write this, and no state machine has a say in it.
struct Facts {
  History& of(Errand errand) { return histories[errand.bits()]; }

  std::map<std::uint64_t, History> histories;
  std::multimap<wire::ValueId, Errand> errands;  ///< By task.
                                                 /// The definitions that the scheduler has, and had
                                                 /// already when it last sent its mail.
  std::set<Digest> uploaded;
  std::size_t faults = 0;
  /// A process or a connection has ended without handing over its values.
  bool values_were_lost = false;
  /// A transfer had no route to a scheduler that was running.
  bool scheduler_depot_was_barred = false;
  /// When a user or a fault last did something, or will have ceased to.
  Time unsettled_until;
};

/// What outlasts processes.
struct Disks {
  std::map<std::string, scheduler::Publication> published;
  std::map<Digest, Content> memoized;
  std::set<std::pair<std::string, Digest>> compiled;  ///< By host.
};

struct World : Stage {
  explicit World(const Options& options) : Stage(options), scenario(dice) {}

  Duration latency() { return dice.span(20us, scenario.most_latency); }
  void unsettle(Duration time = {}) {
    facts.unsettled_until = std::max(facts.unsettled_until, now() + time);
  }

  Scenario scenario;
  Facts facts;
  Disks disks;
  Blobs blobs;
  SchedulerProcess* scheduler = nullptr;  ///< The latest, alive or not.
  Depot* scheduler_depot = nullptr;
  std::map<std::string, Depot*> depots;  ///< By socket.
  std::uint64_t last_number = 0;         ///< Of processes, connections and errands.
  std::size_t envelopes_in_flight = 0;
  /// Is told each time that a state machine has had something to do.
  Action on_activity;
};

}  // namespace kernelcast::simulator
