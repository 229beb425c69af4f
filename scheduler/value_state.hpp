// What the scheduler knows of values: who needs each, and where it is.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "scheduler/storage.hpp"
#include "support/time.hpp"
#include "wire/messages.hpp"
#include "wire/peer.hpp"

namespace kernelcast::scheduler {

using wire::ClientId;
using wire::PeerId;
using wire::TaskId;
using wire::ValueId;

struct Client;
struct Kernel;
struct Task;
struct Value;
struct Worker;

using Hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;
template <class T>
using List = boost::intrusive::list<T>;

/// Stands for the scheduler's own depot where a worker might be named.
constexpr PeerId own_depot{UINT64_MAX};

/// A task's need of a value, however many of its arguments that fills.
struct Input : Hook {
  Task* task = nullptr;
  Value* value = nullptr;
};

struct Memo {
  Buffer description;
  std::optional<Digest> flight;  ///< Its key in `State::flights`, while it is in one.
  std::list<Task*>::iterator place;
};

/// A worker that was lost while it may have been running a task.
struct Casualty {
  std::string name;
  std::uint64_t instance = 0;
};

/// The part of a task that plain ones go without.
struct Links {
  ByteSpan references;  ///< Kept alive by the task's arguments.
  std::vector<Input> inputs;
  std::uint32_t missing = 0;  ///< Inputs that aren't ready.
  std::uint32_t arrived = 0;  ///< While it is fetching: so many of the first inputs are there.
  bool urged = false;         ///< The makers of its inputs have been promoted.
  bool redo = false;          ///< It makes a lost value again, and its client gets no result.
  bool claimed = false;       ///< Its worker had begun it already, and so needs none of its inputs.
  std::unique_ptr<Memo> memo;
  std::vector<Casualty> casualties;
};

/// A value at one worker or client, or on its way there.
struct Copy {
  enum class Stage : std::uint8_t { wanted, coming, there };

  Stage stage = Stage::wanted;
  PeerId source{};            ///< Of its latest Fetch.
  bool ordered = false;       ///< There has been one.
  bool local = false;         ///< That source is on its own host.
  bool counted = false;       ///< It is among that source's `sending`.
  bool relayed = false;       ///< It couldn't reach a worker, so it goes through the scheduler.
  bool unshared = false;      ///< It couldn't reach a worker of its own host.
  std::uint8_t troubles = 0;  ///< With the scheduler as the source.
};

/// A depot that workers of other hosts fetch from.
struct Source {
  std::size_t sending = 0;
  std::set<ValueId> blocked;  ///< Values that wait for it to send fewer.
};

/// The part of a value that small ones go without.
struct Bulk {
  bool on_shelf = false;
  bool pinned = false;  ///< It stays on the shelf, being no mere relayed copy.
  bool wants_digest = false;
  std::uint8_t push_troubles = 0;  ///< In a row.
  std::optional<PeerId> pusher;    ///< A worker; or its client, if a remnant came before the Put.
  std::optional<PeerId> hasher;
  std::optional<Copy> delivery;  ///< To its client, from Get until Moved.
  std::string loss;              ///< What to say if no copy is left.
  std::string doom;              ///< Why its Redo came to nothing.
};

struct Value {
  enum class Stage : std::uint8_t {
    lost,      ///< Or never known. Only its client can tell how to get it.
    arriving,  ///< Its client is pushing it.
    making,
    ready,
    failed,  ///< There will be none, and its dependants are about to be told.
  };

  Client* client = nullptr;
  TaskId id = 0;
  Stage stage = Stage::lost;
  bool asked = false;           ///< Its client has yet to answer a WantValue.
  bool held = false;            ///< By its client, until Free.
  std::uint8_t sent_ahead = 0;  ///< Dependants that went to its maker's worker.
  Task* maker = nullptr;
  List<Input> dependants;  ///< All unfinished tasks that name it, the oldest first.
  std::uint64_t size_bytes = 0;
  Bytes content;
  std::map<PeerId, Copy> copies;  ///< At workers.
  std::unique_ptr<Bulk> bulk;
  std::unique_ptr<Digest> digest;

  [[nodiscard]] bool is_at(PeerId worker) const {
    const auto found = copies.find(worker);
    return found != copies.end() && found->second.stage == Copy::Stage::there;
  }
};

/// Makes it if need be.
inline Bulk& bulk_of(Value& value) {
  if (!value.bulk) value.bulk = std::make_unique<Bulk>();
  return *value.bulk;
}

/// What a worker has brought from an earlier connection, and nobody has wanted yet.
struct Remnant {
  Worker* worker = nullptr;
  std::uint64_t size_bytes = 0;  ///< 0 for a task.
  std::uint32_t slots = 0;
};

/// A value that was being fetched from a worker when that was lost.
struct Orphan {
  Time due;
  ValueId value;
  PeerId source{};
};

/// Identical memoized tasks, of any clients, of which at most one runs.
struct Flight {
  enum class Stage : std::uint8_t { recalling, running, pulling, keeping };

  Stage stage = Stage::recalling;
  ClientId asker{};  ///< Whose task began it.
  std::list<Task*> tasks;
  Task* runner = nullptr;  ///< Null if it has ended, and the next is yet to take its place.

  // What the runner gave, from `pulling` on.
  Digest key;
  Packed results;
  std::string worker;
  wire::ResultRecord record;  ///< Without its payload and its output.
  Bytes output;
};

}  // namespace kernelcast::scheduler
