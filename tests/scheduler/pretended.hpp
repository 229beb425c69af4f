// The scheduler's disk and depot, in memory. They answer only when a test has them do so.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "scheduler/core.hpp"

namespace kernelcast::testing {

struct PretendedArchive final : scheduler::Archive {
  void save(const scheduler::Publication& publication) override {
    if (full) throw Error("the disk is full");
    saved.push_back(publication);
  }

  std::vector<scheduler::Publication> saved;
  bool full = false;
};

struct PretendedStorage final : scheduler::Storage {
  struct Recall {
    Digest call;
    std::vector<Digest> keys;
  };
  struct Keep {
    Digest call;
    Digest key;
    scheduler::Packed results;
  };

  [[nodiscard]] const wire::Location& location() const override { return place; }
  [[nodiscard]] wire::DepotCounts counts() const override { return {.memory_bytes = shelf.size()}; }
  void shelve(wire::ValueId value, store::Blob /*blob*/) override { shelf.insert(value); }
  store::Blob find(wire::ValueId /*value*/) override { return {}; }
  bool has(wire::ValueId value) override { return shelf.contains(value); }
  void drop(wire::ValueId value) override { shelf.erase(value); }
  void hash(wire::ValueId value) override { hashes.push_back(value); }
  void recall(const Digest& call, std::vector<Digest> keys) override {
    recalls.push_back({call, std::move(keys)});
  }
  void keep(const Digest& call, const Digest& key, scheduler::Packed results) override {
    keeps.push_back({call, key, std::move(results)});
  }

  /// Answers the oldest recall, or else the oldest keep. Returns whether there was either.
  bool answer_one(scheduler::Core& core, Time now) {
    if (!recalls.empty()) {
      const Recall next = recalls.front();
      recalls.pop_front();
      std::optional<scheduler::Packed> found;
      for (const Digest& key : next.keys) {
        if (disk.contains(key)) found = disk.at(key);
      }
      core.on_recalled(next.call, found, now);
      return true;
    }
    if (keeps.empty()) return false;
    const Keep next = keeps.front();
    keeps.pop_front();
    disk[next.key] = next.results;
    core.on_kept(next.call, now);
    return true;
  }

  wire::Location place{"head", "scheduler", {}, true};
  std::set<wire::ValueId> shelf;
  std::map<Digest, scheduler::Packed> disk;
  std::deque<wire::ValueId> hashes;
  std::deque<Recall> recalls;
  std::deque<Keep> keeps;
};

}  // namespace kernelcast::testing
