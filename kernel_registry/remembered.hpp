// The compiler's earlier results, in memory and on disk, each good while its observations hold.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "kernel_registry/cache_folder.hpp"
#include "kernel_registry/definition.hpp"
#include "kernel_registry/observations.hpp"

namespace kernelcast {

struct CompilerResult {
  Definition definition;
  std::string warnings;
  Observations observations;
  std::int64_t when_s = 0;  ///< Since 1970.
};

using SharedResult = std::shared_ptr<const CompilerResult>;

/// A key has several results, the newest first, so that headers may go back to an earlier state.
/// Safe to use from many threads.
class RememberedResults {
 public:
  static constexpr std::size_t max_results_per_key = 8;
  static constexpr std::size_t default_memory_bytes = std::size_t{16} << 20;

  /// Entries in `folder`, which outlives this, get names that end in `ending`.
  RememberedResults(CacheFolder& folder, std::string ending,
                    std::size_t max_memory_bytes = default_memory_bytes)
      : folder_(folder), ending_(std::move(ending)), max_memory_bytes_(max_memory_bytes) {}

  /// Null unless there is one whose observations hold now.
  SharedResult find(const Digest& key);

  /// Does nothing with one that isn't repeatable.
  void add(const Digest& key, const SharedResult& result);

 private:
  using Results = std::vector<SharedResult>;
  struct Kept {
    Digest key;
    Results results;
    std::size_t size_bytes = 0;
  };

  Results from_memory(const Digest& key);
  Results from_disk(const Digest& key);
  void keep(const Digest& key, Results results);

  CacheFolder& folder_;
  std::string ending_;
  std::size_t max_memory_bytes_;

  std::mutex mutex_;
  std::list<Kept> kept_;  ///< The most recently used first.
  std::map<Digest, std::list<Kept>::iterator> places_;
  std::size_t memory_bytes_ = 0;
};

}  // namespace kernelcast
