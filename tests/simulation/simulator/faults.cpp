#include "simulator/faults.hpp"

#include <array>

namespace kernelcast::simulator {
namespace {

/// What a fault may strike. `peer` is either the worker or the client.
struct Target {
  World& world;
  Cluster& cluster;
  SchedulerProcess& scheduler;
  WorkerProcess& worker;
  ClientProcess& client;
  Peer& peer;

  /// Often less than the heartbeat timeout, and often more.
  [[nodiscard]] Duration a_while() const {
    const Duration time =
        world.dice.percent(50) ? world.dice.span(1ms, 8s) : world.dice.span(8s, 45s);
    world.unsettle(time);
    world.trace("  for {:.3f} s", std::chrono::duration<double>(time).count());
    return time;
  }
  void kill(Process& process) const {
    world.facts.values_were_lost = true;
    process.kill(world.dice.percent(25));
  }
  void restart_scheduler(Duration absence) const {
    kill(scheduler);
    world.unsettle(absence);
    world.after(absence, [&all = cluster] { all.start_scheduler(); });
  }
  void replace_client() const {
    cluster.start_client(client.depot().location().host, client.acts_left());
  }
  void freeze_client() const {
    const Duration time = a_while();
    client.freeze(time);
    const Connection* connection = client.connection();
    if (connection == nullptr || world.dice.percent(50)) return;
    scheduler.set_congested(*connection, true);
    world.after(time, [&same = scheduler, connection] { same.set_congested(*connection, false); });
  }
  void reset_connection() const {
    if (peer.connection() != nullptr) peer.connection()->reset();
    if (world.dice.percent(50)) peer.depot().break_transfers();
  }
  void stall_connection() const {
    if (peer.connection() == nullptr) return;
    peer.connection()->stall(world.dice.one_of({Side::peer, Side::scheduler}), a_while());
  }
};

struct Fault {
  std::string_view name;
  void (*strike)(const Target& the);
  std::size_t percent = 40;  ///< Of simulations that have it.
};

constexpr std::array all_faults{
    Fault{"runner killed", [](const Target& the) { the.worker.kill_runner(); }},
    Fault{"worker killed", [](const Target& the) { the.kill(the.worker); }, 60},
    Fault{"worker drained", [](const Target& the) { the.worker.drain(); }},
    Fault{"worker retired", [](const Target& the) { the.worker.retire(std::nullopt); }},
    Fault{"worker retired in haste",
          [](const Target& the) { the.worker.retire(the.world.dice.span(1ms, 2s)); }, 20},
    Fault{"worker frozen", [](const Target& the) { the.worker.freeze(the.a_while()); }},
    Fault{"worker crowded", [](const Target& the) { the.worker.crowd(the.a_while()); }, 10},
    Fault{"client killed",
          [](const Target& the) {
            the.client.kill(the.world.dice.percent(25));
            the.replace_client();
          },
          15},
    Fault{"client closed",
          [](const Target& the) {
            the.client.close();
            the.replace_client();
          },
          15},
    Fault{"client frozen", [](const Target& the) { the.freeze_client(); }, 25},
    Fault{"scheduler restarted",
          [](const Target& the) { the.restart_scheduler(the.world.dice.span(1ms, 20s)); }, 60},
    Fault{"scheduler stayed away", [](const Target& the) { the.restart_scheduler(90s); }, 6},
    Fault{"scheduler frozen", [](const Target& the) { the.scheduler.freeze(the.a_while()); }, 25},
    Fault{"scheduler cut off", [](const Target& the) { the.scheduler.cut_off(the.a_while()); }, 20},
    Fault{"peer cut off", [](const Target& the) { the.peer.cut_off(the.a_while()); }},
    Fault{"connection reset", [](const Target& the) { the.reset_connection(); }, 60},
    Fault{"connection stalled", [](const Target& the) { the.stall_connection(); }},
    Fault{"depots parted", [](const Target& the) { the.peer.depot().bar(the.a_while(), false); }},
    Fault{"depot isolated", [](const Target& the) { the.peer.depot().bar(the.a_while(), true); },
          8},
};

}  // namespace

std::vector<std::string_view> fault_names() {
  std::vector<std::string_view> names;
  for (const Fault& fault : all_faults) names.push_back(fault.name);
  return names;
}

Faults::Faults(World& world, Cluster& cluster)
    : world_(world),
      cluster_(cluster),
      left_(world.dice.one_of<std::size_t>({0, 1, 2, 3, 5, 8, 12, 20})),
      rarity_(world.dice.one_of<std::size_t>({6, 15, 40, 100})) {
  // With few kinds at a time, each strikes again while the cluster recovers from it.
  const std::size_t fewer = world.dice.one_of<std::size_t>({1, 1, 3});
  for (std::size_t kind = 0; kind < all_faults.size(); ++kind) {
    if (world.dice.percent(all_faults[kind].percent / fewer)) kinds_.push_back(kind);
  }
}

void Faults::on_activity() {
  if (left_ == 0 || kinds_.empty() || world_.dice.below(rarity_) != 0) return;
  world_.after(world_.dice.span(1us, 2 * world_.scenario.most_latency), [this] { strike(); });
}

void Faults::strike() {
  const auto workers = cluster_.living_workers();
  const auto clients = cluster_.living_clients();
  if (left_ == 0 || workers.empty() || clients.empty() || !world_.scheduler->alive()) return;
  Dice& dice = world_.dice;
  WorkerProcess& worker = *workers[dice.below(workers.size())];
  ClientProcess& client = *clients[dice.below(clients.size())];
  Peer& peer = dice.percent(50) ? static_cast<Peer&>(worker) : client;
  const Fault& fault = all_faults[kinds_[dice.below(kinds_.size())]];
  --left_;
  ++world_.facts.faults;
  world_.unsettle();
  world_.count(fault.name);
  world_.trace("FAULT: {} (of {} and {}, the peer is {})", fault.name, worker.name(), client.name(),
               peer.name());
  fault.strike({world_, cluster_, *world_.scheduler, worker, client, peer});
}

}  // namespace kernelcast::simulator
