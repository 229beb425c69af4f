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
  enum class Phase : std::uint8_t { joining, working, draining, dismissed };

  /// Either is empty for no limit.
  struct Patience {
    /// It retires after so long with nothing to do.
    std::optional<Clock::duration> idle;
    /// So long after it retires, it gives up its running tasks if it has large values to hand over.
    std::optional<Clock::duration> hand_over;
  };

  struct Turn {
    bool sends = false;       ///< Otherwise the outbox is left to gather more.
    std::optional<Time> due;  ///< When to conclude again, if no event comes first.
  };

  Core(const wire::WorkerHello& hello, Compilers& compilers, Storage& storage, Runners& runners);
  void set_patience(const Patience& patience) { patience_ = patience; }

  /// Throws an Error if the scheduler breaks the protocol.
  void on_envelope(const Bytes& envelope, Time now);
  /// The connection was lost, or an attempt failed. The outbox then holds a new hello, for a new
  /// connection. A worker that was draining is dismissed instead.
  void start_over(Time now);
  /// Takes no more tasks, and drains once those that run have ended.
  void retire(Time now);
  /// Hands back its tasks, and is dismissed once the scheduler has the values that only it had. One
  /// that isn't connected leaves at once.
  void drain(Time now);
  /// Comes last after each event: starts batches, acts on what is overdue, and completes the
  /// outbox.
  Turn conclude(Time now);
  /// At once. Tells the scheduler, which runs the unfinished tasks elsewhere.
  void leave();

  /// From a Welcome until `start_over`.
  [[nodiscard]] bool connected() const { return connected_; }
  /// The latest.
  [[nodiscard]] const std::optional<wire::Welcome>& terms() const { return terms_; }

  Kernels& kernels() { return kernels_; }
  Values& values() { return values_; }
  Slots& slots() { return slots_; }
  wire::Outbox& outbox() { return outbox_; }
  [[nodiscard]] Phase phase() const { return phase_; }

 private:
  void on_message(const wire::Received& received, const Bytes& envelope, Time now);
  void on_welcome(const wire::Welcome& welcome, Time now);
  /// Retires or drains if it is time to. Returns when that may next be so.
  std::optional<Time> consider_leaving(Time now);
  /// Adds what has been done since the last call to the outbox.
  void report_spans(Time now);

  wire::WorkerHello hello_;

  wire::Outbox outbox_;
  SpanLog spans_;
  Pacer pacer_;
  Kernels kernels_;
  Values values_;
  Slots slots_;
  std::optional<wire::Welcome> terms_;
  bool connected_ = false;
  /// When the present scheduler will have named all the kept kernels that it has a use for.
  std::optional<Time> kernels_named_by_;
  Phase phase_ = Phase::joining;
  Patience patience_;
  std::optional<Time> idle_since_;
  std::optional<Time> retiring_since_;
};

}  // namespace kernelcast::worker
