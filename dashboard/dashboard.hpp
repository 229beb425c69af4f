// Serves a scheduler's dashboard and metrics to those who show the token.
#pragma once

#include <string_view>

#include "scheduler/monitor.hpp"

namespace kernelcast::dashboard {

/// `address` is HOST:PORT, or PORT or :PORT for loopback. Throws an ArgumentError if it is none.
scheduler::Monitor::Opener opener(std::string_view address);

}  // namespace kernelcast::dashboard
