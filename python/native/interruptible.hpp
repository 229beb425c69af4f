// Lets Ctrl-C end the wait for work that can't itself be interrupted.
#pragma once

#include <chrono>
#include <future>
#include <thread>
#include <utility>

#include "gil.hpp"
#include "support/signals.hpp"

namespace kernelcast::python {

/// Runs `work` on a thread of its own, and waits without the GIL. If a signal's handler raises, so
/// does this, and `work` is left to finish alone: it owns all that it uses, and no Python object.
template <class Work>
auto run_interruptibly(Work work) {
  constexpr std::chrono::milliseconds glance(20);
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto outcome = task.get_future();
  {
    const BlockedSignals blocked;
    std::thread(std::move(task)).detach();
  }
  for (;;) {
    {
      const WithoutGil released;
      if (outcome.wait_for(glance) == std::future_status::ready) break;
    }
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return outcome.get();
}

}  // namespace kernelcast::python
