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
  /// Counts its attempts to connect. A later one takes the place of an earlier one's connection.
  std::uint32_t generation = 0;
  auto fields() { return std::tie(client, host, generation); }
};

/// What a worker has kept from before it lost its connection.
struct Remnant {
  ValueId value;
  /// Of a large value on its shelf. 0 for a task that runs, or whose result is yet to be sent.
  std::uint64_t size_bytes = 0;
  std::uint32_t slots = 0;  ///< That such a task takes.
  auto fields() { return std::tie(value, size_bytes, slots); }
};

struct WorkerHello {
  std::string name;
  std::uint32_t slots = 0;
  std::string cpu;
  Location location;
  /// Chosen at random when its process starts. 0 is taken for no other worker's.
  std::uint64_t instance = 0;
  std::uint32_t generation = 0;  ///< As a client's.
  std::vector<Remnant> remnants;
  auto fields() { return std::tie(name, slots, cpu, location, instance, generation, remnants); }
};

struct Welcome {
  /// The most that a client's unfinished tasks may cost together; see `window_cost_bytes`.
  std::uint64_t window_bytes = 0;
  std::uint64_t max_task_bytes = 0;
  Location location;  ///< The scheduler's.
  /// How long to wait for a scheduler that has gone, unless the peer has a setting of its own.
  double reconnect_timeout_s = 0;
  /// No other scheduler will take its place, so there is no use in waiting once it has ended.
  bool temporary = false;
  auto fields() {
    return std::tie(window_bytes, max_task_bytes, location, reconnect_timeout_s, temporary);
  }
};

/// TaskIds follow. From a client that has reconnected: its puts and stored results, each held until
/// its Free.
struct Hold {
  auto fields() { return std::tie(); }
  bool operator==(const Hold&) const = default;
};

/// From a client whose `generation` isn't 0: it has sent again all that it still wants.
struct Resumed {
  auto fields() { return std::tie(); }
};

/// To a worker: the task that it named as a remnant is wanted, as this attempt. A Cancel drops it.
struct Claim {
  ValueId task;
  std::uint16_t attempt = 0;
  auto fields() { return std::tie(task, attempt); }
};

/// From a worker that has dropped all its tasks, and ignores further ones. Goodbye answers it, once
/// no value would be lost with it.
struct Drain {
  auto fields() { return std::tie(); }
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

// ---- Tasks. Each of these five is followed by its records. A client leaves `client` at 0.

struct RunOptions {
  double timeout_s = 0;  ///< 0 for none.
  std::uint16_t retries = 0;
  std::int32_t priority = 0;
  std::uint32_t threads = 1;
  /// The workers that were lost while they had the task, or the piece of a map that it came from.
  std::uint8_t losses = 0;
  auto fields() { return std::tie(timeout_s, retries, priority, threads, losses); }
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

/// TaskRecords. Answers WantValue with the finished task that made the value, under its own ID. It
/// takes nothing of the window, and no result follows: only Lost, if it comes to nothing.
struct Redo {
  KernelRef kernel{};
  RunOptions options;
  auto fields() { return std::tie(kernel, options); }
  bool operator==(const Redo&) const = default;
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

/// About detached jobs, in the form that their keeper gives it. JobReply or Refused answers it. It
/// is sent again after a reconnection, so a repeat must be harmless.
struct JobRequest {
  RequestId request = 0;
  Bytes body;
  auto fields() { return std::tie(request, body); }
};

struct JobReply {
  RequestId request = 0;
  Bytes body;
  auto fields() { return std::tie(request, body); }
};

/// A message's place in this list is its number on the wire, so new ones go at the end.
using Message =
    std::variant<ClientHello, WorkerHello, Welcome, Capacity, Goodbye, Offer, Want, Upload, Lookup,
                 Found, Refused, Define, Urge, KernelReport, Tasks, Results, Cancel, Returned,
                 StatusRequest, StatusReply, Stop, Release, Publish, Done, Forget, Explain,
                 Explanation, Unheld, Put, Free, WantValue, Get, Lost, Fetch, Push, Moved, Hash,
                 Hashed, DepotReport, DepotHello, Hold, Resumed, Claim, Drain, Redo, Waiting,
                 JobRequest, JobReply>;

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
