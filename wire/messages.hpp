// The messages about connections and the cluster, and the list of all. docs/protocol.md tells
// their order.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include <kernelcast/status.hpp>

#include "support/failure.hpp"
#include "wire/kernel_messages.hpp"
#include "wire/records.hpp"
#include "wire/task_messages.hpp"
#include "wire/value_messages.hpp"

namespace kernelcast::wire {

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

/// From a worker that will leave once its running tasks have ended. It gets no more, and hands back
/// those that cross this on the way. Drain follows.
struct Retire {
  auto fields() { return std::tie(); }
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

/// From a worker: what its slots have been running, in the form of wire/spans.hpp.
struct Spans {
  Bytes body;
  auto fields() { return std::tie(body); }
};

/// About what the cluster is doing and has done, in the forms of wire/activity.hpp. ActivityReply
/// or Refused answers it.
struct ActivityRequest {
  RequestId request = 0;
  Bytes body;
  auto fields() { return std::tie(request, body); }
};

struct ActivityReply {
  RequestId request = 0;
  Bytes body;
  auto fields() { return std::tie(request, body); }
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
                 JobRequest, JobReply, Retire, Spans, ActivityRequest, ActivityReply>;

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
