// Strikes a cluster a bounded number of times, at moments when something is going on.
#pragma once

#include "simulator/cluster.hpp"

namespace kernelcast::simulator {

class Faults {
 public:
  Faults(World& world, Cluster& cluster);

  void on_activity();
  void stop() { left_ = 0; }

 private:
  void strike();

  World& world_;
  Cluster& cluster_;
  std::vector<std::size_t> kinds_;  ///< Those that this simulation has.
  std::size_t left_;
  std::size_t rarity_;  ///< One activity in so many brings a fault.
};

}  // namespace kernelcast::simulator
