// Waiting for a condition with a deadline, never for a fixed time.
#pragma once

#include <chrono>
#include <thread>

namespace kernelcast::testing {

/// Whether `condition` came true in time.
template <class Condition>
bool eventually(Condition condition, std::chrono::seconds limit = std::chrono::seconds(60)) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

}  // namespace kernelcast::testing
