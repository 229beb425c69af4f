// What the scheduler remembers for those who watch it. No decision depends on any of this.
#pragma once

#include <deque>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/hash.hpp"
#include "support/time.hpp"
#include "wire/activity.hpp"

namespace kernelcast::scheduler {

namespace activity = wire::activity;

/// The latest `Most` of a numbered series.
template <class Record, std::size_t Most>
struct Latest {
  std::deque<Record> records;
  std::uint64_t first = 0;  ///< The number of the oldest.

  void add(const Record& record) {
    if (records.size() == Most) {
      records.pop_front();
      ++first;
    }
    records.push_back(record);
  }
  [[nodiscard]] std::uint64_t next() const { return first + records.size(); }
};

struct KernelRecord {
  std::uint32_t number = 0;
  Digest id;
  activity::Kernel counts;  ///< But for `waiting` and `running`.
  std::uint64_t unfinished = 0;
};
using KernelRecords = std::list<KernelRecord>;

struct SlotRecord {
  std::optional<activity::Span> open;  ///< It has ended, but brief tasks may yet join it.
  std::optional<activity::Span> running;
  std::uint16_t running_threads = 0;
  double free_from_s = 0;
};

struct WorkerRecord {
  std::uint32_t number = 0;
  double joined_s = 0;
  double last_busy_s = 0;
  double busy_s = 0;
  std::uint64_t failed = 0;
  std::vector<SlotRecord> slots;  ///< As far as the last that has been used.
  double compiler_free_from_s = 0;
  /// What turns a time on its clock into one on ours, and when that was last worked out.
  std::optional<double> clock_offset_s;
  double clock_read_s = 0;
};

struct History {
  static constexpr std::size_t most_spans = 100'000;
  static constexpr std::size_t most_samples = 14'400;
  static constexpr std::size_t most_failures = 100;
  /// Of workers that have left.
  static constexpr std::size_t most_former = 4096;

  std::optional<Time> began;
  std::string dashboard_link;
  /// Only those counts that State doesn't have.
  activity::Totals totals;

  Latest<activity::Span, most_spans> spans;
  Latest<activity::Sample, most_samples> samples;
  Time sample_due;
  std::deque<activity::Failure> failures;  ///< The newest first.

  /// Of the runnable kernels that the scheduler has, and of those that it had. In both, the most
  /// recently used is first.
  KernelRecords kernels;
  KernelRecords former_kernels;
  std::map<Digest, KernelRecords::iterator> former_by_id;
  std::unordered_map<std::uint32_t, const KernelRecord*> kernels_by_number;
  std::uint32_t last_kernel = 0;

  std::unordered_map<std::uint32_t, activity::WorkerName> worker_names;
  std::deque<std::uint32_t> former_workers;  ///< The oldest first.
  std::uint32_t last_worker = 0;

  [[nodiscard]] double seconds_at(Time time) const {
    return std::chrono::duration<double>(time - began.value_or(time)).count();
  }
};

}  // namespace kernelcast::scheduler
