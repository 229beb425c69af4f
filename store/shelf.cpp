#include "store/shelf.hpp"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <list>
#include <map>
#include <mutex>
#include <thread>

#include <sys/resource.h>

#include "store/spill.hpp"
#include "support/log.hpp"
#include "support/origin.hpp"
#include "support/time.hpp"

namespace kernelcast::store {
namespace {

/// After a failure, the disk is tried again by the first change that comes this much later.
constexpr std::chrono::seconds retry_after{5};
/// Values of this size take long to read back, so descriptors are saved for them.
constexpr std::uint64_t bulky_bytes = 16 << 20;
/// How many of the least recently used values are searched for one that nobody else holds.
constexpr int most_candidates = 64;

/// The rest is for sockets, runners, and values on their way.
std::size_t share_of_descriptors() {
  constexpr rlim_t most = 1 << 20;
  rlimit limit{1024, 1024};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::clamp<rlim_t>(limit.rlim_cur, 16, most) / 4;
}

using Order = std::list<wire::ValueId>;

/// Where a value is: either or both.
struct Copies {
  Blob blob;
  std::shared_ptr<const Bundled> bundled;
};

struct Item {
  Copies copies;
  std::uint64_t size_bytes = 0;
  std::uint64_t serial = 0;  ///< Tells it from a later value of its name.
  bool in_memory = false;
  Order::iterator place;  ///< While it has a blob.
};

}  // namespace

struct Shelf::State {
  using Lock = std::unique_lock<std::mutex>;

  explicit State(Options given) : options(std::move(given)) {}

  Order& order_of(const Item& item) { return item.in_memory ? in_memory : on_disk; }

  void enter(wire::ValueId value, Item& item) {
    (item.in_memory ? counts.memory_bytes : counts.spilled_bytes) += item.size_bytes;
    if (item.copies.blob) item.place = order_of(item).insert(order_of(item).end(), value);
  }

  void leave(const Item& item) {
    (item.in_memory ? counts.memory_bytes : counts.spilled_bytes) -= item.size_bytes;
    if (item.copies.blob) order_of(item).erase(item.place);
  }

  /// Null if it has been erased or replaced.
  Item* still_there(wire::ValueId value, std::uint64_t serial) {
    const auto found = items.find(value);
    return found != items.end() && found->second.serial == serial ? &found->second : nullptr;
  }

  /// Returns the value's memory, to be freed outside the lock. Its files go to the shelf's thread,
  /// since to free them may wait for the disk.
  Blob remove(wire::ValueId value) {
    auto node = items.extract(value);
    if (!node) return {};
    Item& item = node.mapped();
    leave(item);
    Blob memory = item.in_memory ? std::move(item.copies.blob) : Blob();
    if (thread.joinable() && (item.copies.blob || item.copies.bundled)) {
      litter.push_back(std::move(item.copies));
    }
    return memory;
  }

  [[nodiscard]] bool over_memory() const {
    return options.memory_bytes != 0 && counts.memory_bytes > options.memory_bytes;
  }

  [[nodiscard]] bool over_limit() const {
    return !options.spill_folder.empty() &&
           (over_memory() || in_memory.size() + on_disk.size() > most_descriptors);
  }

  [[nodiscard]] bool should_spill() const {
    return over_limit() && (!failed_at || Clock::now() >= *failed_at + retry_after);
  }

  void wake() {
    if (litter.empty() && !should_spill()) return;
    if (!thread.joinable()) thread = std::thread([this] { run(); });
    changed.notify_one();
  }

  /// To spill what somebody holds frees nothing until they let go.
  wire::ValueId choose_victim() {
    const bool files_abound = !over_memory() && on_disk.size() > most_descriptors * 3 / 4;
    const Order& order = files_abound ? on_disk : in_memory;
    auto each = order.begin();
    for (int seen = 0; seen < most_candidates && each != order.end(); ++seen, ++each) {
      if (!items.at(*each).copies.blob.shared()) return *each;
    }
    return order.front();
  }

  [[nodiscard]] bool deserves_a_file(const Item& item) const {
    return item.in_memory &&
           on_disk.size() < most_descriptors * (item.size_bytes >= bulky_bytes ? 3 : 1) / 4;
  }

  /// Returns the copies that are no longer needed. Throws an Error, with the lock released.
  Copies spill_one(Lock& lock, Spiller& spiller) {
    const wire::ValueId value = choose_victim();
    const Item before = items.at(value);
    Copies copies{{}, before.copies.bundled};
    if (!copies.bundled) {
      const bool alone = deserves_a_file(before);
      lock.unlock();
      if (alone) {
        copies.blob = spiller.write_alone(before.copies.blob);
      } else {
        copies.bundled = spiller.write_bundled(before.copies.blob);
      }
      lock.lock();
      failed_at.reset();
    }
    if (Item* item = still_there(value, before.serial)) {
      leave(*item);
      std::swap(item->copies, copies);
      item->in_memory = false;
      enter(value, *item);
    }
    lock.unlock();
    return copies;
  }

  void give_up(const std::exception& error) {
    if (!std::exchange(warned, true) && !stopping) {
      log::warning(
          "{}; they stay in memory, beyond its limit. Make room there, or choose another folder",
          error.what());
    }
    const Lock lock(mutex);
    failed_at = Clock::now();
  }

  void run() {
    // A file that passes `ulimit -f` is then an error, and not the end of the process.
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGXFSZ);
    ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    Spiller spiller(options.spill_folder, stopping);
    while (true) {
      std::vector<Copies> swept;
      Lock lock(mutex);
      changed.wait(lock, [&] { return stopping || !litter.empty() || should_spill(); });
      if (stopping) return;
      swept.swap(litter);
      if (!should_spill()) continue;
      try {
        spill_one(lock, spiller);
      } catch (const std::exception& error) {
        if (lock) lock.unlock();
        give_up(error);
      }
      if (options.on_spilled && !stopping) options.on_spilled();
    }
  }

  const Options options;
  const std::size_t most_descriptors = share_of_descriptors();
  const Origin origin;
  std::mutex mutex;
  std::condition_variable changed;
  std::map<wire::ValueId, Item> items;
  /// Those that have a blob, and so a descriptor. The least recently used come first.
  Order in_memory;
  Order on_disk;
  wire::DepotCounts counts;
  std::uint64_t next_serial = 0;
  std::vector<Copies> litter;
  std::optional<Time> failed_at;
  bool warned = false;
  std::atomic<bool> stopping = false;
  std::thread thread;  ///< Started by the first need to spill.
};

Shelf::Shelf(Options options) : state_(std::make_unique<State>(std::move(options))) {}

Shelf::~Shelf() {
  // A forked child has no such thread, and may have the lock in any state.
  if (state_->origin.forked()) {
    std::ignore = state_.release();
    return;
  }
  {
    const State::Lock lock(state_->mutex);
    state_->stopping = true;
  }
  state_->changed.notify_one();
  if (state_->thread.joinable()) state_->thread.join();
}

void Shelf::add(wire::ValueId value, Blob blob) {
  Blob replaced;
  const State::Lock lock(state_->mutex);
  replaced = state_->remove(value);
  Item& item = state_->items[value];
  item.size_bytes = blob.size();
  item.serial = state_->next_serial++;
  item.in_memory = blob.in_memory();
  item.copies.blob = std::move(blob);
  state_->enter(value, item);
  state_->wake();
}

void Shelf::erase(wire::ValueId value) {
  Blob erased;
  const State::Lock lock(state_->mutex);
  erased = state_->remove(value);
  state_->wake();
}

Blob Shelf::find(wire::ValueId value) {
  State::Lock lock(state_->mutex);
  const auto found = state_->items.find(value);
  if (found == state_->items.end()) return {};
  if (const Item& item = found->second; item.copies.blob) {
    Order& order = state_->order_of(item);
    order.splice(order.end(), order, item.place);
    return item.copies.blob;
  }
  const Item before = found->second;
  lock.unlock();
  Blob blob = before.copies.bundled->read();
  lock.lock();
  if (Item* item = state_->still_there(value, before.serial);
      item != nullptr && !item->copies.blob) {
    state_->leave(*item);
    item->copies.blob = blob;
    item->in_memory = true;
    state_->enter(value, *item);
    state_->wake();
  }
  lock.unlock();
  return blob;
}

bool Shelf::crowded() const {
  const State::Lock lock(state_->mutex);
  return state_->over_limit() && !state_->failed_at;
}

wire::DepotCounts Shelf::counts() const {
  const State::Lock lock(state_->mutex);
  return state_->counts;
}

}  // namespace kernelcast::store
