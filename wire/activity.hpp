// What a cluster is doing and has done: the bodies of ActivityRequest and ActivityReply.
//
// Times are seconds since the scheduler's first event, and `Report::now_s` ties them to a reader's
// clock. Records are numbered from 0, so a reader asks for those from the `next` that it last got.
// Names and messages are users' text, and may hold any bytes.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/bytes.hpp"

namespace kernelcast::wire::activity {

/// The upper bounds of a histogram's buckets. One more bucket takes all longer times.
constexpr std::array<double, 9> run_time_bounds_s{1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1, 10, 100};

enum class Cause : std::uint8_t {
  error = 0,  ///< The kernel threw or failed an assertion, or the task couldn't be run.
  crash = 1,
  timeout = 2,
  compilation = 3,
  lost_worker = 4,
};
constexpr std::size_t cause_count = 5;

/// "error", "crash", "timeout", "compilation" or "lost worker".
std::string_view name_of(Cause cause);

/// A `map` counts once for each piece, as in Status.
struct Totals {
  std::uint64_t clients = 0;  ///< Those that ask this among them.
  std::uint64_t slots = 0;
  std::uint64_t busy_slots = 0;
  std::uint64_t waiting = 0;  ///< For a slot, an input or a compilation.
  std::uint64_t running = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t memoized = 0;
  std::uint64_t rows_done = 0;  ///< A plain call is one row.
  std::uint64_t workers_lost = 0;
  /// These two count workers that have gone as well.
  std::uint64_t compilations = 0;
  std::uint64_t cache_hits = 0;
  /// By Cause. Crashes that were tried again count too.
  std::vector<std::uint64_t> failures = std::vector<std::uint64_t>(cause_count);
  /// The waiting tasks whose inputs are ready and that no worker has, and the slots that they would
  /// fill at once.
  std::uint64_t ready = 0;
  std::uint64_t wanted_slots = 0;
  /// A guess at those tasks' time on one slot. A kernel that is yet to be measured counts as long
  /// as its oldest waiting task has waited.
  double waiting_work_s = 0;
  /// The scheduler's own large values.
  std::uint64_t memory_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  auto fields() {
    return std::tie(clients, slots, busy_slots, waiting, running, done, failed, memoized, rows_done,
                    workers_lost, compilations, cache_hits, failures, ready, wanted_slots,
                    waiting_work_s, memory_bytes, spilled_bytes);
  }
};

struct Worker {
  std::uint32_t number = 0;  ///< As in a Span. Names may repeat, but numbers don't.
  std::string name;
  std::string cpu;
  std::uint32_t slots = 0;
  std::uint32_t busy_slots = 0;
  std::uint64_t queued = 0;  ///< Tasks that it holds without a slot.
  double joined_s = 0;
  double busy_s = 0;  ///< Time in kernels, summed over slots, with tasks that still run.
  double idle_s = 0;  ///< Since it last had a task, or joined. 0 while it has one.
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t compilations = 0;
  std::uint64_t cache_hits = 0;
  /// Of the large values that it holds.
  std::uint64_t memory_bytes = 0;
  std::uint64_t spilled_bytes = 0;
  bool retiring = false;  ///< Or draining: it takes no more tasks.
  auto fields() {
    return std::tie(number, name, cpu, slots, busy_slots, queued, joined_s, busy_s, idle_s, done,
                    failed, compilations, cache_hits, memory_bytes, spilled_bytes, retiring);
  }
};

struct Kernel {
  std::string id;  ///< In hex.
  std::string name;
  std::uint64_t waiting = 0;
  std::uint64_t running = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t rows_done = 0;
  std::uint64_t compilations = 0;
  std::uint64_t cache_hits = 0;
  double compile_s = 0;  ///< Of all its compilations.
  double run_s = 0;      ///< Of all the tasks in `run_times`.
  /// How many tasks fell in each bucket of `run_time_bounds_s` (not cumulative), failed ones too.
  std::vector<std::uint64_t> run_times;
  auto fields() {
    return std::tie(id, name, waiting, running, done, failed, rows_done, compilations, cache_hits,
                    compile_s, run_s, run_times);
  }
};

struct Overview {
  Totals totals;
  std::vector<Worker> workers;  ///< In the order in which they joined.
  /// The most recently used first. Some may be kernels that the scheduler has since let go of.
  std::vector<Kernel> kernels;
  std::uint64_t kernels_left_out = 0;
  auto fields() { return std::tie(totals, workers, kernels, kernels_left_out); }
};

/// Taken about four times a second, and only while something happens. So a gap between two
/// means that all stayed as in the first. Counts are totals: a rate is a difference of two.
struct Sample {
  double time_s = 0;
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t rows_done = 0;
  std::uint64_t waiting = 0;
  std::uint64_t running = 0;
  std::uint64_t slots = 0;
  auto fields() { return std::tie(time_s, done, failed, rows_done, waiting, running, slots); }
};

enum class SpanKind : std::uint8_t { tasks = 0, compilation = 1, cache_load = 2 };

/// In place of a kernel's number: short tasks of several kernels, or one that is forgotten.
constexpr std::uint32_t no_kernel = 0;

/// Spans of one slot never overlap. Short tasks in a row share one, which then has gaps.
struct Span {
  double start_s = 0;
  double length_s = 0;
  std::uint64_t first_task = 0;
  std::uint64_t rows = 0;
  float run_s = 0;  ///< How much of its length was spent in kernels.
  std::uint32_t tasks = 0;
  std::uint32_t failed = 0;  ///< Those of its tasks that failed, or 1 if a compilation did.
  std::uint32_t worker = 0;  ///< A number in `Timeline::workers`.
  std::uint32_t kernel = 0;  ///< A number in `Timeline::kernels`, or `no_kernel`.
  std::uint16_t slot = 0;    ///< Only if `kind` is `tasks`. A cache load has no length.
  SpanKind kind = SpanKind::tasks;
  auto fields() {
    return std::tie(start_s, length_s, first_task, rows, run_s, tasks, failed, worker, kernel, slot,
                    kind);
  }
};

struct WorkerName {
  std::uint32_t number = 0;
  std::string name;
  std::uint32_t slots = 0;
  auto fields() { return std::tie(number, name, slots); }
};

struct KernelName {
  std::uint32_t number = 0;
  std::string id;
  std::string name;
  auto fields() { return std::tie(number, id, name); }
};

struct Failure {
  double time_s = 0;  ///< Of the latest.
  Cause cause = Cause::error;
  std::string kernel;  ///< Its name. These three are empty where there is none.
  std::string kernel_id;
  std::string worker;
  std::string message;      ///< Cut to 1,000 bytes.
  std::uint64_t count = 1;  ///< Failures that were the same in all but their time.
  auto fields() { return std::tie(time_s, cause, kernel, kernel_id, worker, message, count); }
};

template <class Record>
struct Page {
  std::vector<Record> records;  ///< In the order in which they were recorded.
  std::uint64_t next = 0;       ///< What to ask from next time.
  std::uint64_t dropped = 0;    ///< Were asked for, but had given way to newer ones.
  bool more = false;            ///< There are more already.
  auto fields() { return std::tie(records, next, dropped, more); }
};

struct Timeline {
  Page<Span> ended;  ///< All those of tasks whose results the scheduler has had.
  /// Tasks that have run for 0.1 s and haven't ended, with their length so far. Each will come
  /// again among `ended`.
  std::vector<Span> running;
  /// Those that these spans name.
  std::vector<WorkerName> workers;
  std::vector<KernelName> kernels;
  auto fields() { return std::tie(ended, running, workers, kernels); }
};

/// A cursor that skips all that is recorded so far.
constexpr std::uint64_t from_now = ~std::uint64_t{0};

/// What it doesn't ask for is left empty.
struct Query {
  bool overview = true;
  bool failures = false;
  std::optional<std::uint64_t> samples_from;
  std::optional<std::uint64_t> spans_from;
  std::uint32_t most_kernels = 256;
  std::uint32_t most_spans = 8192;  ///< 65,536 at the most.
  /// If there are more spans than that, skip to the newest, and count the others as dropped.
  bool newest_spans = false;
  auto fields() {
    return std::tie(overview, failures, samples_from, spans_from, most_kernels, most_spans,
                    newest_spans);
  }
};

struct Report {
  /// Differs from one scheduler process to the next, whose times and cursors begin anew.
  std::uint64_t epoch = 0;
  double now_s = 0;
  std::string dashboard;  ///< The link to it, or empty if there is none.
  Overview overview;
  std::vector<Failure> failures;  ///< The latest 100, the newest first.
  Page<Sample> samples;
  Timeline timeline;
  auto fields() { return std::tie(epoch, now_s, dashboard, overview, failures, samples, timeline); }
};

Bytes encode(const Query& query);
Bytes encode(const Report& report);
/// These throw FormatError.
Query decode_query(ByteSpan bytes);
Report decode_report(ByteSpan bytes);

}  // namespace kernelcast::wire::activity
