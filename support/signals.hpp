// Keeps signals that are sent to the process away from the threads that only work for it.
#pragma once

#include <csignal>
#include <functional>
#include <thread>

namespace kernelcast {

/// Blocks all signals but faults in this thread while it lives. A thread that is started meanwhile
/// inherits the mask, so it has no moment without it.
class BlockedSignals {
 public:
  BlockedSignals();
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals();

 private:
  sigset_t before_{};
};

std::thread thread_without_signals(std::function<void()> work);

}  // namespace kernelcast
