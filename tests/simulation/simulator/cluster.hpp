// All of a simulation's processes. Workers that end are started again, as by a batch system.
#pragma once

#include <deque>

#include "simulator/client_process.hpp"
#include "simulator/scheduler_process.hpp"
#include "simulator/worker_process.hpp"

namespace kernelcast::simulator {

class Cluster {
 public:
  explicit Cluster(World& world);

  void start_scheduler() { schedulers_.emplace_back(world_); }
  void start_client(const std::string& host, std::size_t acts);

  std::vector<WorkerProcess*> living_workers();
  std::vector<ClientProcess*> living_clients();
  /// Each of these gives an example, or nothing if there is none.
  std::string awaited();
  std::string leftovers();

 private:
  void start_worker(const WorkerPlan& plan, Duration delay);

  World& world_;
  std::deque<SchedulerProcess> schedulers_;
  std::deque<WorkerProcess> workers_;
  std::deque<ClientProcess> clients_;
};

}  // namespace kernelcast::simulator
