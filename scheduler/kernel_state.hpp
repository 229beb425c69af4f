// What the scheduler knows of kernels: who holds each, and where it is ready.
#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "scheduler/history_state.hpp"
#include "scheduler/value_state.hpp"
#include "support/mean_time.hpp"

namespace kernelcast::scheduler {

using wire::KernelRef;

struct Unheld {
  Kernel* kernel;
  Time since;
  std::size_t size_bytes;
};

struct Kernel {
  struct Offer {
    PeerId client;
    KernelRef ref;
    wire::RequestId request;
    bool asked = false;
  };

  wire::Identity identity;  ///< As it was first offered.
  bool labels_conflict = false;
  Bytes body;                 ///< Empty until it is uploaded.
  std::vector<Offer> offers;  ///< That wait for the upload. Those asked for it come first.

  std::size_t holds = 0;  ///< Clients' references, lanes and published names.
  std::size_t lanes = 0;
  std::optional<std::list<Unheld>::iterator> unheld_place;
  std::optional<std::list<Kernel*>::iterator> resident_place;
  KernelRef ref{};              ///< The workers' number for it, while it is resident.
  std::size_t holdings = 0;     ///< Workers that it was sent to.
  bool ran_while_held = false;  ///< It has had a task since nobody last held it.
  bool had_threads = false;     ///< Some task of it has asked for more than one slot.

  bool stores_results = false;  ///< Its latest result was large.
  /// The different ones among the workers that have it ready. Empty when it must be worked out.
  std::optional<std::vector<Digest>> libraries;

  /// Workers that may need a word once tasks wait: to hurry, or to try again.
  std::vector<PeerId> to_remind;
  std::size_t refusals = 0;  ///< Workers that declined it or were interrupted.
  std::size_t ready_lanes = 0;

  MeanTime call_time;
  MeanTime row_time;
  /// Of whole calls that broadcast, which may each be millions of plain ones. So a single long one
  /// counts for much.
  Estimate broadcast_time;
  std::uint64_t uploads = 0;
  std::uint64_t tasks_done = 0;
  KernelRecords::iterator record;  ///< Only if it is runnable.
};

/// Where one kernel stands at one worker.
struct Holding {
  wire::KernelState state = wire::KernelState::received;
  Time sent;
  Time settled;  ///< When it became ready, or was refused.
  std::string reason;
  Digest libraries;

  [[nodiscard]] bool refused() const { return state >= wire::KernelState::declined; }
};

}  // namespace kernelcast::scheduler
