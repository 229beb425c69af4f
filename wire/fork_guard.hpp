// Keeps a connection from living on in a forked child, which would hide its owner's death.
#pragma once

namespace kernelcast::wire {

class ForkGuard {
 public:
  /// While it lasts, a forked child has /dev/null in place of `socket`, which ZeroMQ owns and may
  /// close at any time.
  explicit ForkGuard(int socket);
  ~ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ForkGuard(ForkGuard&&) = delete;
  ForkGuard& operator=(ForkGuard&&) = delete;
};

}  // namespace kernelcast::wire
