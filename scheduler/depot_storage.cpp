#include "scheduler/depot_storage.hpp"

#include <boost/asio/post.hpp>

#include "support/log.hpp"

namespace kernelcast::scheduler {
namespace {

/// Trouble with memory or the disk costs only the time that memoizing would have saved.
template <class Work>
void attempt(Work work) {
  try {
    work();
  } catch (const std::exception& error) {
    log::warning("can't memoize a task: {}", error.what());
  }
}

Bytes map_all(const store::Blob& blob) {
  if (!blob) throw Error("a value can't be read from the shelf");
  return blob.map();
}

}  // namespace

DepotStorage::DepotStorage(store::Depot& depot, const std::filesystem::path& cache_dir,
                           std::function<void(Event)> post)
    : depot_(depot), memo_(cache_dir), post_(std::move(post)) {}

DepotStorage::~DepotStorage() {
  quick_.stop();
  slow_.stop();
}

void DepotStorage::shelve(ValueId value, store::Blob blob) {
  depot_.shelf().add(value, std::move(blob));
}

store::Blob DepotStorage::find(ValueId value) {
  store::Blob blob;
  attempt([&] { blob = depot_.shelf().find(value); });
  return blob;
}

bool DepotStorage::has(ValueId value) {
  try {
    return static_cast<bool>(depot_.shelf().find(value));
  } catch (const Error& /*error*/) {
    return true;  // It was spilled, and can't be read back just now.
  }
}

void DepotStorage::hash(ValueId value) {
  boost::asio::post(slow_, [this, value, blob = find(value)] {
    std::optional<Digest> content;
    attempt([&] { content = store::content_digest(map_all(blob).span()); });
    post_([=](Core& core, Time now) { core.on_hashed(value, content, now); });
  });
}

std::optional<Packed> DepotStorage::load(std::span<const Digest> keys) {
  for (const Digest& key : keys) {
    const std::optional<store::Blob> blob = memo_.load(key);
    if (!blob) continue;
    const std::uint64_t size = blob->size();
    if (size >= wire::large_value_bytes) return Packed{true, size, {}, *blob};
    return Packed{false, size, size == 0 ? Bytes() : Bytes::copy_of(blob->map().span())};
  }
  return std::nullopt;
}

void DepotStorage::recall(const Digest& call, std::vector<Digest> keys) {
  boost::asio::post(quick_, [this, call, keys = std::move(keys)] {
    std::optional<Packed> results;
    attempt([&] { results = load(keys); });
    post_([=](Core& core, Time now) { core.on_recalled(call, results, now); });
  });
}

void DepotStorage::keep(const Digest& call, const Digest& key, Packed results) {
  boost::asio::thread_pool& thread = results.large ? slow_ : quick_;
  boost::asio::post(thread, [this, call, key, results = std::move(results)] {
    attempt([&] {
      memo_.store(key, (results.large ? map_all(results.blob) : results.content).span());
    });
    post_([=](Core& core, Time now) { core.on_kept(call, now); });
  });
}

}  // namespace kernelcast::scheduler
