#include "local_memo.hpp"

#include <future>
#include <map>

#include <unistd.h>

#include "gil.hpp"
#include "kernel_registry/native_cache.hpp"
#include "store/memo.hpp"

namespace kernelcast::python {
namespace {

/// One thread's attempt at a key. The GIL guards it.
struct Flight {
  std::promise<void> ending;
  std::shared_future<void> ended = ending.get_future();
  bool awaited = false;
  std::optional<Bytes> results;  ///< For those who wait, since the store may not have kept them.
};

/// The GIL guards it.
struct ProcessState {
  pid_t owner = ::getpid();
  std::filesystem::path folder;
  std::shared_ptr<store::MemoStore> store;
  std::map<Digest, std::shared_ptr<Flight>> flights;
};

/// Never destroyed: a forked child has its parent's flights without the threads that end them.
ProcessState& process_state() {
  static ProcessState* state = nullptr;
  if (state == nullptr || state->owner != ::getpid()) state = new ProcessState;
  return *state;
}

std::shared_ptr<store::MemoStore> current_store() {
  ProcessState& state = process_state();
  const std::filesystem::path folder = std::filesystem::absolute(default_cache_dir());
  if (!state.store || state.folder != folder) {
    state.store = std::make_shared<store::MemoStore>(folder);
    state.folder = folder;
  }
  return state.store;
}

std::optional<PackedResults> load(store::MemoStore& store, const Digest& key) {
  const WithoutGil released;
  const std::optional<store::Blob> blob = store.load(key);
  if (!blob) return std::nullopt;
  if (blob->size() == 0) return PackedResults{};
  const std::shared_ptr<std::byte> mapping = blob->map_private();
  return PackedResults{{mapping.get(), blob->size()}, mapping};
}

PackedResults load_or_run(const Digest& key, const std::function<PackedResults()>& run) {
  const std::shared_ptr<store::MemoStore> store = current_store();
  if (auto kept = load(*store, key)) return std::move(*kept);
  PackedResults made = run();
  const WithoutGil released;
  store->store(key, made.bytes);
  return made;
}

PackedResults lead(const Digest& key, const std::function<PackedResults()>& run) {
  const auto flight = std::make_shared<Flight>();
  process_state().flights.emplace(key, flight);
  const auto land = [&] {
    process_state().flights.erase(key);
    flight->ending.set_value();
  };
  PackedResults results;
  try {
    results = load_or_run(key, run);
    if (flight->awaited) flight->results = Bytes::copy_of(results.bytes);
  } catch (...) {
    land();
    throw;
  }
  land();
  return results;
}

}  // namespace

PackedResults memoized(const Digest& key, const std::function<PackedResults()>& run) {
  for (;;) {
    const auto found = process_state().flights.find(key);
    if (found == process_state().flights.end()) return lead(key, run);
    const std::shared_ptr<Flight> flight = found->second;
    flight->awaited = true;
    wait_without_gil([ended = flight->ended](auto glance) {
      return ended.wait_for(glance) == std::future_status::ready;
    });
    if (flight->results) {
      const auto copy = std::make_shared<Buffer>(flight->results->span());
      return {copy->span(), copy};
    }
  }
}

}  // namespace kernelcast::python
