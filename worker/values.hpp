// The worker's decisions about values: which it has, which it is getting, and who waits for them.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>

#include "wire/envelope.hpp"
#include "worker/held_tasks.hpp"
#include "worker/host.hpp"

namespace kernelcast::worker {

/// Every value stays until its Free.
class Values {
 public:
  struct Value {
    Place place = Place::memory;
    Bytes content;                 ///< If it is in `memory`.
    std::uint64_t size_bytes = 0;  ///< If it is on the `shelf`.
    /// Whether the present connection has asked for that, and so may be told of it.
    bool pushed = false;
    bool hashed = false;
  };

  Values(Storage& storage, wire::Outbox& outbox) : storage_(storage), outbox_(outbox) {}

  void on_put(const wire::Put& put);
  void on_free(const wire::Free& head, ByteSpan records);
  void on_fetch(const wire::Fetch& fetch);
  void on_push(ValueId value, const wire::Location& scheduler);
  void on_hash(ValueId value);

  /// Drops all but the large values, and lists those.
  std::vector<wire::Remnant> start_over();

  // These three may come for a value that has been freed meanwhile.

  /// `trouble` is empty if it is on the shelf.
  void on_fetched(ValueId value, Storage::Ticket ticket, const std::string& trouble);
  void on_push_failed(ValueId value, const std::string& trouble);
  void on_hashed(ValueId value, const Digest& content);

  /// Comes just before the result is sent. Tells whether it is a small one that is `kept`.
  bool on_result(ValueId name, bool feeds, const Runners::Result& result);
  /// Sends a DepotReport, if there is news.
  void report_counts();

  /// Null if the worker doesn't have it.
  [[nodiscard]] const Value* find(ValueId value) const;
  [[nodiscard]] bool has_inputs_of(const Task& task) const {
    return std::ranges::all_of(task.references, [&](const wire::Reference& reference) {
      return values_.contains(task.named_by(reference));
    });
  }
  [[nodiscard]] bool any_large() const {
    return std::ranges::any_of(
        values_, [](const auto& entry) { return entry.second.place == Place::shelf; });
  }
  /// Of a task that lacks an input.
  void hold(Task&& task);
  HeldTasks& held() { return held_; }
  /// Whether no more should be made for now.
  [[nodiscard]] bool crowded() const { return storage_.crowded(); }

 private:
  struct Arrival {
    Storage::Ticket ticket = 0;
    std::uint64_t size_bytes = 0;
  };

  void add(ValueId name, Value value);

  Storage& storage_;
  wire::Outbox& outbox_;
  std::unordered_map<ValueId, Value, ValueIdHash> values_;
  std::unordered_map<ValueId, Arrival, ValueIdHash> fetches_;
  Storage::Ticket last_ticket_ = 0;
  HeldTasks held_;
  wire::DepotCounts reported_;
};

}  // namespace kernelcast::worker
