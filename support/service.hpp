// What the scheduler and the worker share as programs: being started by another, and ending.
#pragma once

#include <functional>

#include <sys/types.h>

namespace kernelcast {

/// Set by flags that only the embedded cluster uses.
struct Supervision {
  /// If not 0, the program gets SIGTERM when this process, its parent, ends.
  pid_t parent = 0;
  /// If not -1, gets one byte when the program is ready, and closes when it ends.
  int ready_fd = -1;

  /// To be called once SIGTERM is handled.
  void begin() const;
  void announce_ready() const;
};

/// Runs a server's work, and turns what it throws into a message and the exit status: 2 for wrong
/// use, 3 for a cluster that can't be reached, and otherwise 1.
int run_service(const std::function<void()>& work);

}  // namespace kernelcast
