// Looks after a compilation from another thread, since the one that asked for it is blocked.
#pragma once

#include <thread>

#include "kernel_registry/compile_lock.hpp"
#include "kernel_registry/compiler_client.hpp"

namespace kernelcast {

/// While it lives it renews `lock`, if there is one, and kills a helper that stays suspended, which
/// ends the call under way with CompilerInterrupted. A helper that is only slow is left alone.
class HelperWatch {
 public:
  HelperWatch(const CompilerClient& compiler, const CompileLock* lock);

 private:
  std::jthread thread_;
};

}  // namespace kernelcast
