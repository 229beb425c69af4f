// What a kernel may do to its process, going by the functions that it imports.
#pragma once

#include "support/files.hpp"

namespace kernelcast::worker {

/// Looking after a process takes system calls, which kernels that only compute are spared.
struct Habits {
  bool meddles = false;       ///< With descriptors, limits, the current folder or the like.
  bool uses_signals = false;  ///< Or timers. Then it also `meddles`.
  bool starts_threads = false;
};

/// `code` is a shared object. One that can't be read has no habits.
Habits habits_of(const Descriptor& code);

}  // namespace kernelcast::worker
