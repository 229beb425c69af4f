// The planted defects that are in messages.
#pragma once

#include "simulator/connection.hpp"

namespace kernelcast::simulator {

/// What a sender with the planted defect would have sent instead.
Bytes tamper(World& world, Bytes envelope, Side from, bool of_client);

}  // namespace kernelcast::simulator
