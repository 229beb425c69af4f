// What a simulated user does next.
#pragma once

#include "simulator/futures.hpp"

namespace kernelcast::simulator {

/// Starts, cancels, fetches or drops something, as the scenario's habits have it.
void act(World& world, Futures& futures);

}  // namespace kernelcast::simulator
