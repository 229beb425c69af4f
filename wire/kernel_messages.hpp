// The messages about definitions: offering, sending, finding and explaining them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "support/bytes.hpp"
#include "support/failure.hpp"
#include "support/hash.hpp"

namespace kernelcast::wire {

/// The small number that stands for a kernel ID on one connection. A client chooses its own. The
/// scheduler chooses the workers', and never reuses one.
enum class KernelRef : std::uint32_t {};
/// Chosen by a client, to match an answer to its question.
using RequestId = std::uint64_t;

/// What the scheduler is told of a definition, which it never parses.
struct Identity {
  Digest id;
  std::string name;
  Bytes labels;
  /// Of the parameters' and fields' names alone, so that the scheduler can tell if they conflict.
  std::uint64_t names_checksum = 0;
  /// False while something must still be bound. Workers have no use for it then.
  bool runnable = true;
  auto fields() { return std::tie(id, name, labels, names_checksum, runnable); }
};

/// Holds the kernel until its Release, and lets tasks name it at once. Unless `request` is 0, Done
/// follows when the scheduler has the body.
struct Offer {
  RequestId request = 0;
  KernelRef kernel{};
  Identity identity;
  auto fields() { return std::tie(request, kernel, identity); }
};

struct Release {
  KernelRef kernel{};
  auto fields() { return std::tie(kernel); }
};

/// Of a kernel that is uploaded and held. Done follows.
struct Publish {
  RequestId request = 0;
  std::string name;
  Identity identity;
  auto fields() { return std::tie(request, name, identity); }
};

struct Done {
  RequestId request = 0;
  auto fields() { return std::tie(request); }
};

/// Asks one of the clients that offered a definition for its body.
struct Want {
  Digest id;
  auto fields() { return std::tie(id); }
};

struct Upload {
  Digest id;
  Bytes body;
  auto fields() { return std::tie(id, body); }
};

struct Lookup {
  RequestId request = 0;
  std::string reference;
  auto fields() { return std::tie(request, reference); }
};

struct Found {
  RequestId request = 0;
  Bytes body;
  Bytes labels;
  bool labels_conflict = false;
  auto fields() { return std::tie(request, body, labels, labels_conflict); }
};

/// Answers any request that failed.
struct Refused {
  RequestId request = 0;
  Failure failure;
  auto fields() { return std::tie(request, failure); }
};

struct Define {
  KernelRef kernel{};
  Digest id;
  Bytes body;
  auto fields() { return std::tie(kernel, id, body); }
};

/// Tasks wait for this kernel, so it goes before those that are only compiled ahead.
struct Urge {
  KernelRef kernel{};
  auto fields() { return std::tie(kernel); }
};

/// Nobody holds this kernel now, though it stays ready.
struct Unheld {
  KernelRef kernel{};
  auto fields() { return std::tie(kernel); }
};

/// The worker has no task of this kernel, and drops it.
struct Forget {
  KernelRef kernel{};
  auto fields() { return std::tie(kernel); }
};

enum class KernelState : std::uint8_t {
  received = 0,
  ready = 1,        ///< With how it came to be compiled.
  declined = 2,     ///< For good, with a reason.
  interrupted = 3,  ///< With a reason that may pass. The worker has dropped the definition.
  unsuited = 4,     ///< It lacks the kernel's CPU level, so tasks wait for another worker.
};

struct WorkerCounts {
  std::uint64_t definitions_received = 0;
  std::uint64_t compilations = 0;
  std::uint64_t cache_loads = 0;
  auto fields() { return std::tie(definitions_received, compilations, cache_loads); }
};

struct KernelReport {
  KernelRef kernel{};
  KernelState state = KernelState::received;
  std::string reason;
  WorkerCounts counts;
  Digest libraries;  ///< Once it is ready: of the versions of the libraries that it runs with.
  auto fields() { return std::tie(kernel, state, reason, counts, libraries); }
};

struct Explain {
  RequestId request = 0;
  Digest id;
  auto fields() { return std::tie(request, id); }
};

/// Tasks of one kernel that can't start, for one reason.
struct Delay {
  std::string kernel;  ///< Its name.
  std::uint64_t tasks = 0;
  double waited_s = 0;
  std::string reason;
  auto fields() { return std::tie(kernel, tasks, waited_s, reason); }
};

/// To a client, for its log.
struct Waiting {
  Delay delay;
  auto fields() { return std::tie(delay); }
};

struct Explanation {
  struct Worker {
    std::string name;
    std::string cpu;
    std::optional<KernelState> state;  ///< Empty if it doesn't have the kernel.
    std::string reason;
    auto fields() { return std::tie(name, cpu, state, reason); }
  };

  RequestId request = 0;
  bool known = false;
  std::vector<std::string> names;  ///< That it is published under.
  std::vector<Worker> workers;
  std::vector<Delay> delays;
  auto fields() { return std::tie(request, known, names, workers, delays); }
};

}  // namespace kernelcast::wire
