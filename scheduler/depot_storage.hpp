// The scheduler's Storage: its depot's shelf, and threads that hash and wait for the disk.
#pragma once

#include <filesystem>
#include <functional>

#include <boost/asio/thread_pool.hpp>

#include "scheduler/core.hpp"
#include "store/depot.hpp"
#include "store/memo.hpp"

namespace kernelcast::scheduler {

class DepotStorage final : public Storage {
 public:
  using Event = std::function<void(Core& core, Time now)>;

  /// `post` is called from other threads, and takes an event to the core's.
  DepotStorage(store::Depot& depot, const std::filesystem::path& cache_dir,
               std::function<void(Event)> post);
  /// Waits for the work that has begun, and drops the rest.
  ~DepotStorage();

  [[nodiscard]] const wire::Location& location() const override { return depot_.location(); }
  [[nodiscard]] wire::DepotCounts counts() const override { return depot_.counts(); }

  void shelve(ValueId value, store::Blob blob) override;
  store::Blob find(ValueId value) override;
  bool has(ValueId value) override;
  void drop(ValueId value) override { depot_.drop(value); }

  void hash(ValueId value) override;
  void recall(const Digest& call, std::vector<Digest> keys) override;
  void keep(const Digest& call, const Digest& key, Packed results) override;

 private:
  std::optional<Packed> load(std::span<const Digest> keys);

  store::Depot& depot_;
  store::MemoStore memo_;
  std::function<void(Event)> post_;
  /// Apart, so that a small result doesn't wait while a large one is hashed or written.
  boost::asio::thread_pool quick_{1};
  boost::asio::thread_pool slow_{1};
};

}  // namespace kernelcast::scheduler
