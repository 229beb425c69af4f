#include "simulator/cluster.hpp"

namespace kernelcast::simulator {
namespace {

template <class Kind>
std::vector<Kind*> living(std::deque<Kind>& processes) {
  std::vector<Kind*> found;
  for (Kind& process : processes) {
    if (process.alive()) found.push_back(&process);
  }
  return found;
}

}  // namespace

Cluster::Cluster(World& world) : world_(world) {
  start_scheduler();
  for (const WorkerPlan& plan : world.scenario.workers) {
    start_worker(plan, world.dice.span(10us, 5ms));
  }
  for (const std::string& host : world.scenario.client_hosts) {
    start_client(host, world.scenario.acts_per_client);
  }
}

void Cluster::start_worker(const WorkerPlan& plan, Duration delay) {
  world_.after(delay, [this, &plan] {
    workers_.emplace_back(world_, plan,
                          [this, &plan] { start_worker(plan, world_.dice.span(5ms, 15s)); });
  });
}

void Cluster::start_client(const std::string& host, std::size_t acts) {
  clients_.emplace_back(world_, host, acts);
}

std::vector<WorkerProcess*> Cluster::living_workers() { return living(workers_); }

std::vector<ClientProcess*> Cluster::living_clients() { return living(clients_); }

std::string Cluster::awaited() {
  for (const ClientProcess& client : clients_) {
    if (std::string awaited = client.awaited(); !awaited.empty()) return awaited;
  }
  return "";
}

std::string Cluster::leftovers() {
  for (ClientProcess& client : clients_) {
    if (std::string left = client.leftovers(); !left.empty()) return left;
  }
  for (WorkerProcess* worker : living_workers()) {
    if (std::string left = worker->leftovers(); !left.empty()) return left;
  }
  // The state machine of a process that was killed is still here, with its blobs.
  if (!world_.facts.values_were_lost && world_.blobs.in_use() > 0) return "a blob is still held";
  if (world_.envelopes_in_flight > 0) return "messages are still being sent";
  return world_.scheduler->alive() ? world_.scheduler->leftovers() : "there is no scheduler";
}

}  // namespace kernelcast::simulator
