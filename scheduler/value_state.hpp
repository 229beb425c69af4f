// What the scheduler knows of values: who needs each, where it is, and how to make it again.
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

/// The part of a task that plain ones go without.
struct Links {
  ByteSpan references;  ///< Kept alive by the task's arguments.
  std::vector<Input> inputs;
  std::uint32_t missing = 0;  ///< Inputs that aren't ready.
  std::uint32_t arrived = 0;  ///< While it is fetching: so many of the first inputs are there.
  bool urged = false;         ///< The makers of its inputs have been promoted.
  bool rerun = false;         ///< It makes a lost value again, unknown to its client.
  std::unique_ptr<Memo> memo;
};

/// A value at one worker or client, or on its way there.
struct Copy {
  enum class Stage : std::uint8_t { wanted, coming, there };

  Stage stage = Stage::wanted;
  PeerId source{};            ///< Of its latest Fetch.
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

/// A finished task, kept in case its result is lost.
struct Recipe {
  Kernel* kernel = nullptr;
  wire::RunOptions options;
  std::uint32_t rows = 0;
  Bytes references;
  Bytes arguments;           ///< These two have one owner.
  std::vector<Value*> kept;  ///< The inputs that last as long as this does.
};

/// The part of a value that small ones go without.
struct Bulk {
  bool on_shelf = false;
  bool pinned = false;   ///< It stays on the shelf, being no mere relayed copy.
  bool fetched = false;  ///< Its client has it.
  bool wants_digest = false;
  std::optional<PeerId> pusher;
  std::optional<PeerId> hasher;
  std::optional<Copy> delivery;  ///< To its client, from Get until Moved.
  std::unique_ptr<Recipe> recipe;
  std::string loss;  ///< What to say if no copy is left.
};

struct Value {
  enum class Stage : std::uint8_t {
    awaited,   ///< Its client was sent WantValue.
    arriving,  ///< Its client is pushing it.
    making,
    ready,
    lost,
    failed,  ///< There will be none, and its dependants are about to be told.
  };

  Client* client = nullptr;
  TaskId id = 0;
  Stage stage = Stage::awaited;
  bool held = false;            ///< By its client, until Free.
  std::uint8_t sent_ahead = 0;  ///< Dependants that went to its maker's worker.
  std::uint32_t recipes = 0;    ///< Those that keep it.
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
  wire::ResultRecord record;  ///< Without its spans.
  Bytes output;
};

}  // namespace kernelcast::scheduler
