// Every message between clients, the scheduler and workers. docs/protocol.md tells their order.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include <kernelcast/status.hpp>

#include "support/failure.hpp"
#include "support/hash.hpp"
#include "wire/records.hpp"
#include "wire/value_messages.hpp"

namespace kernelcast::wire {

/// The small number that stands for a kernel ID on one connection. A client chooses its own. The
/// scheduler chooses the workers', and never reuses one.
enum class KernelRef : std::uint32_t {};
/// Chosen by a client, to match an answer to its question.
using RequestId = std::uint64_t;

// ---- Opening and closing

struct ClientHello {
  ClientId client{};
  std::string host;  ///< As in a Location.
  auto fields() { return std::tie(client, host); }
};

struct WorkerHello {
  std::string name;
  std::uint32_t slots = 0;
  std::string cpu;
  Location location;
  auto fields() { return std::tie(name, slots, cpu, location); }
};

struct Welcome {
  /// The most that a client's unfinished tasks may cost together; see `window_cost_bytes`.
  std::uint64_t window_bytes = 0;
  std::uint64_t max_task_bytes = 0;
  Location location;  ///< The scheduler's.
  auto fields() { return std::tie(window_bytes, max_task_bytes, location); }
};

/// To clients, whenever it changes: the slots of all workers.
struct Capacity {
  std::uint64_t slots = 0;
  auto fields() { return std::tie(slots); }
};

/// The last message of a peer that leaves on purpose. From the scheduler, it ends the cluster.
struct Goodbye {
  auto fields() { return std::tie(); }
};

// ---- Definitions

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
  auto fields() { return std::tie(request, known, names, workers); }
};

// ---- Tasks. Each of these four is followed by its records. A client leaves `client` at 0.

struct RunOptions {
  double timeout_s = 0;  ///< 0 for none.
  std::uint16_t retries = 0;
  std::int32_t priority = 0;
  std::uint32_t threads = 1;
  auto fields() { return std::tie(timeout_s, retries, priority, threads); }
  auto operator<=>(const RunOptions&) const = default;
};

/// TaskRecords.
struct Tasks {
  ClientId client{};
  KernelRef kernel{};
  RunOptions options;
  /// From the scheduler: how much of a slot's time it expects each task to take.
  std::uint64_t expected_ns = 0;
  auto fields() { return std::tie(client, kernel, options, expected_ns); }
  bool operator==(const Tasks&) const = default;
};

/// How much of a slot's time a task stands for in a queue: a nanosecond more for each byte, which
/// bounds a queue's memory along with its length.
constexpr std::uint64_t queue_cost_ns(std::uint64_t expected_ns, std::size_t argument_bytes) {
  return expected_ns + argument_bytes;
}

/// ResultRecords.
struct Results {
  ClientId client{};
  std::string worker;  ///< Filled in by the scheduler.
  auto fields() { return std::tie(client, worker); }
  bool operator==(const Results&) const = default;
};

/// TaskIds. Nothing answers it, and a result may cross it on the way.
struct Cancel {
  ClientId client{};
  auto fields() { return std::tie(client); }
  bool operator==(const Cancel&) const = default;
};

/// TaskRecords without their arguments: tasks that a worker hands back unstarted.
struct Returned {
  ClientId client{};
  auto fields() { return std::tie(client); }
  bool operator==(const Returned&) const = default;
};

// ---- The cluster

struct StatusRequest {
  RequestId request = 0;
  auto fields() { return std::tie(request); }
};

struct StatusReply {
  RequestId request = 0;
  Status status;
  auto fields() { return std::tie(request, status); }
};

/// The scheduler answers with Goodbye, to everyone.
struct Stop {
  auto fields() { return std::tie(); }
};

/// A message's place in this list is its number on the wire, so new ones go at the end.
using Message =
    std::variant<ClientHello, WorkerHello, Welcome, Capacity, Goodbye, Offer, Want, Upload, Lookup,
                 Found, Refused, Define, Urge, KernelReport, Tasks, Results, Cancel, Returned,
                 StatusRequest, StatusReply, Stop, Release, Publish, Done, Forget, Explain,
                 Explanation, Unheld, Put, Free, WantValue, Get, Lost, Fetch, Push, Moved, Hash,
                 Hashed, DepotReport, DepotHello>;

void encode_message(ByteSink& sink, const Message& message);
/// Throws FormatError.
Message decode_message(std::uint8_t number, ByteReader& reader);

/// The payload of a result whose outcome is `failure`.
void encode_failure(ByteSink& sink, const Failure& failure);
/// Throws FormatError.
Failure decode_failure(ByteSpan bytes);

/// Throws the FormatError for a message that its sender has no business sending.
[[noreturn]] void throw_unexpected(const Message& message);

}  // namespace kernelcast::wire
