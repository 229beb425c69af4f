// Tells a process from its forked copies, which have its objects but not its threads.
#pragma once

#include <cstdint>

namespace kernelcast {

/// Remembers the process that made it. Asking takes no system call.
class Origin {
 public:
  Origin();

  /// Whether this is now a forked copy of that process.
  [[nodiscard]] bool forked() const;

 private:
  std::uint64_t generation_;
};

}  // namespace kernelcast
