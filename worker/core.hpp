// The worker's decisions, as a state machine without I/O: events in, messages and requests out.
#pragma once

#include "wire/envelope.hpp"
#include "worker/kernels.hpp"
#include "worker/slots.hpp"

namespace kernelcast::worker {

/// For one thread. Events from compilers go to `kernels()`, those from storage to `values()`, and
/// those from runners to `slots()`.
class Core {
 public:
  enum class Phase : std::uint8_t { joining, working, dismissed };

  Core(const wire::WorkerHello& hello, Compilers& compilers, Storage& storage, Runners& runners);

  /// Throws an Error if the scheduler breaks the protocol.
  void on_envelope(const Bytes& envelope, Time now);
  /// Tells the scheduler, which runs the unfinished tasks elsewhere.
  void leave();

  Kernels& kernels() { return kernels_; }
  Values& values() { return values_; }
  Slots& slots() { return slots_; }
  wire::Outbox& outbox() { return outbox_; }
  [[nodiscard]] Phase phase() const { return phase_; }

 private:
  Runners& runners_;
  wire::Outbox outbox_;
  Kernels kernels_;
  Values values_;
  Slots slots_;
  wire::Location scheduler_;
  Phase phase_ = Phase::joining;
};

}  // namespace kernelcast::worker
