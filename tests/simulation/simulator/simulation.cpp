#include "simulator/simulation.hpp"

#include "simulator/faults.hpp"
#include "support/log.hpp"

namespace kernelcast::simulator {
namespace {

/// After the last fault and the last act. It allows for many long tasks in a row.
constexpr Duration patience = 1h;
/// For what nobody wants to go: a silent peer's timeout, then its remnants'.
constexpr Duration tidying_time = 2min;
constexpr std::uint64_t most_steps = 1'000'000;

/// Runs until `obstacle` has given nothing for a second, with no fault under way.
void run_until_clear(World& world, Promise promise, Duration limit,
                     const std::function<std::string()>& obstacle) {
  world.unsettle();
  for (int clear_looks = 0; clear_looks < 2;) {
    bool due = false;
    world.after(1s, [&] { due = true; });
    while (!due) {
      world.run_next();
      if (world.report.steps > most_steps) fail(Promise::finishes, "it goes round in circles");
    }
    const std::string found = obstacle();
    clear_looks = found.empty() && world.now() > world.facts.unsettled_until ? clear_looks + 1 : 0;
    if (!found.empty() && world.now() > world.facts.unsettled_until + limit) fail(promise, found);
  }
}

void play(World& world, Cluster& cluster, Faults& faults) {
  world.on_activity = [&] { faults.on_activity(); };
  run_until_clear(world, Promise::finishes, patience, [&] { return cluster.awaited(); });
  faults.stop();
  run_until_clear(world, Promise::nothing_left, tidying_time, [&] { return cluster.leftovers(); });
  for (ClientProcess* client : cluster.living_clients()) client->close();
  run_until_clear(world, Promise::nothing_left, tidying_time, [&] {
    return world.scheduler->has_clients() ? "the scheduler has a client" : cluster.leftovers();
  });
}

}  // namespace

Report simulate(const Options& options) {
  log::start("simulation", log::Level::error);
  World world(options);
  Cluster cluster(world);
  Faults faults(world, cluster);
  try {
    play(world, cluster, faults);
  } catch (Broken& broken) {
    world.report.broken = std::move(broken);
  } catch (const std::exception& error) {
    world.report.broken = {Promise::consistent, error.what()};
  }
  return std::move(world.report);
}

}  // namespace kernelcast::simulator
