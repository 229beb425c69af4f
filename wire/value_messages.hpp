// The messages about values. docs/protocol.md tells their order.
//
// A small value travels in these messages and in results. A large one stays in the depot of the
// process that made it, and moves between depots on connections of their own.
#pragma once

#include "support/failure.hpp"
#include "support/hash.hpp"
#include "wire/location.hpp"

namespace kernelcast::wire {

/// From a client: a value that it holds until its Free. If it is large, `content` is empty, and the
/// client pushes it to the scheduler's depot unasked. To a worker: a small value, until its Free.
struct Put {
  ValueId value;
  std::uint64_t size_bytes = 0;
  Bytes content;
  auto fields() { return std::tie(value, size_bytes, content); }
};

/// TaskIds follow. From a client: it no longer wants these, which are its puts, its stored results
/// and its unfinished tasks that others depend on. They last while a task needs them, and each such
/// task still gets a result. To a worker: it drops them, and any fetch of them.
struct Free {
  ClientId client{};
  auto fields() { return std::tie(client); }
  bool operator==(const Free&) const = default;
};

/// To a client, for a value that is needed and that the scheduler lacks: a small result that
/// crossed a task on its way, one that the client is still putting together, or one that was lost.
/// Once it can, the client answers with a Put, a Redo, or if there is to be no value with a Cancel.
struct WantValue {
  TaskId task = 0;
  std::string loss;  ///< How it was lost, if the scheduler saw that.
  auto fields() { return std::tie(task, loss); }
};

/// From a client that wants a stored result. A Fetch or a Lost answers it.
struct Get {
  TaskId task = 0;
  auto fields() { return std::tie(task); }
};

struct Lost {
  TaskId task = 0;
  Failure failure;
  auto fields() { return std::tie(task, failure); }
};

/// To a worker or a client. Moved answers it, and after trouble another Fetch may follow.
struct Fetch {
  ValueId value;
  std::uint64_t size_bytes = 0;
  Location from;
  auto fields() { return std::tie(value, size_bytes, from); }
};

/// To a worker: send this to the scheduler's depot. Moved answers it only if there was trouble.
struct Push {
  ValueId value;
  auto fields() { return std::tie(value); }
};

/// Also from a client whose push failed.
struct Moved {
  ValueId value;
  std::string trouble;  ///< Empty if all went well.
  auto fields() { return std::tie(value, trouble); }
};

/// To a worker, which answers with Hashed.
struct Hash {
  ValueId value;
  auto fields() { return std::tie(value); }
};

struct Hashed {
  ValueId value;
  Digest content;  ///< As `store::content_digest` gives it.
  auto fields() { return std::tie(value, content); }
};

struct DepotCounts {
  std::uint64_t memory_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  /// Over the network. Shared memory moves nothing.
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_bytes = 0;
  auto fields() { return std::tie(memory_bytes, spilled_bytes, sent_bytes, received_bytes); }
  bool operator==(const DepotCounts&) const = default;
};

/// From a worker, when they have changed, and ahead of the Moved or the result that changed them.
struct DepotReport {
  DepotCounts counts;
  auto fields() { return std::tie(counts); }
};

/// Alone in the first envelope of a connection to the scheduler that is for its depot. Later
/// envelopes are in the depots' own format.
struct DepotHello {
  auto fields() { return std::tie(); }
};

}  // namespace kernelcast::wire
