#include "scheduler/timeline.hpp"

#include <algorithm>

#include "scheduler/history.hpp"
#include "wire/spans.hpp"

namespace kernelcast::scheduler {
namespace {

using activity::Span;
using Kind = wire::SpanRecord::Kind;

/// The longest pauses that a merged span hides: between two lone tasks, and next to a batch.
constexpr double longest_lone_gap_s = 1e-3;
constexpr double longest_batch_gap_s = 1e-2;
constexpr double longest_merged_s = 0.1;
/// How much faster than a worker's clock ours may run.
constexpr double most_drift = 1e-3;

double to_seconds(std::uint64_t ns) { return 1e-9 * static_cast<double>(ns); }
double end_of(const Span& span) { return span.start_s + span.length_s; }
bool is_brief(const Span& span) { return span.tasks > 1 || span.length_s < wire::brief_task_s; }

/// When the worker sent a message, on our clock. The quickest message so far tells the offset best.
double time_of_sending(WorkerRecord& worker, std::uint64_t sent_ns, double now_s) {
  double offset_s = now_s - to_seconds(sent_ns);
  if (worker.clock_offset_s) {
    offset_s =
        std::min(offset_s, *worker.clock_offset_s + (most_drift * (now_s - worker.clock_read_s)));
  }
  worker.clock_offset_s = offset_s;
  worker.clock_read_s = now_s;
  return to_seconds(sent_ns) + offset_s;
}

/// Cuts off what came before its worker joined, and moves it past the one before. That overlaps it
/// when a quicker message has corrected the worker's clock.
void fit(Span& span, const WorkerRecord& worker, double free_from_s) {
  if (span.start_s < worker.joined_s) span.length_s = std::max(end_of(span) - worker.joined_s, 0.0);
  span.start_s = std::max({span.start_s, worker.joined_s, free_from_s});
  span.run_s = std::min(span.run_s, static_cast<float>(span.length_s));
}

bool can_join(const Span& open, const Span& next) {
  const bool are_lone = open.tasks == 1 && next.tasks == 1;
  const double longest_gap_s = are_lone ? longest_lone_gap_s : longest_batch_gap_s;
  if (!is_brief(next) || next.start_s - end_of(open) > longest_gap_s ||
      end_of(next) - open.start_s > longest_merged_s ||
      std::uint64_t{open.tasks} + next.tasks > UINT32_MAX) {
    return false;
  }
  // A kernel's name is given up only where keeping it would take over 1,000 spans a second.
  return open.kernel == next.kernel || next.start_s - open.start_s < wire::brief_task_s;
}

void join(Span& open, const Span& next) {
  open.length_s = end_of(next) - open.start_s;
  open.run_s += next.run_s;
  open.rows += next.rows;
  open.tasks += next.tasks;
  open.failed += next.failed;
  if (open.kernel != next.kernel) open.kernel = activity::no_kernel;
}

void close(History& history, SlotRecord& slot) {
  if (slot.open) history.spans.add(*slot.open);
  slot.open.reset();
}

void add_ended(History& history, SlotRecord& slot, const Span& span) {
  slot.free_from_s = end_of(span);
  if (slot.open && can_join(*slot.open, span)) return join(*slot.open, span);
  close(history, slot);
  slot.open = span;
  if (!is_brief(span)) close(history, slot);
}

/// Returns what that adds to the worker's busy time, which is negative if the slot's task had
/// seemed longer while it ran.
double add_to_slot(State& state, WorkerRecord& worker, const wire::SpanRecord& record, Span span) {
  if (worker.slots.size() <= span.slot) worker.slots.resize(span.slot + std::size_t{1});
  SlotRecord& slot = worker.slots[span.slot];
  fit(span, worker, slot.free_from_s);
  worker.last_busy_s = state.history.seconds_at(state.now);
  double added_s = -running_s(state, slot);
  slot.running.reset();
  if (record.kind == Kind::running) {
    slot.running = span;
    slot.running_threads = record.threads;
  } else if (record.kind == Kind::ended) {
    const double busy_s = static_cast<double>(span.run_s) * record.threads;
    worker.busy_s += busy_s;
    added_s += busy_s;
    add_ended(state.history, slot, span);
  }
  return added_s + running_s(state, slot);
}

void add_build(State& state, WorkerRecord& worker, const Kernel* kernel, Span span) {
  History& history = state.history;
  fit(span, worker, worker.compiler_free_from_s);
  const bool is_load = span.kind == activity::SpanKind::cache_load;
  if (is_load) span.length_s = 0;
  if (!is_load) worker.compiler_free_from_s = end_of(span);
  history.spans.add(span);
  if (span.failed > 0) return;
  ++(is_load ? history.totals.cache_hits : history.totals.compilations);
  if (kernel == nullptr) return;
  activity::Kernel& counts = kernel->record->counts;
  ++(is_load ? counts.cache_hits : counts.compilations);
  counts.compile_s += span.length_s;
}

}  // namespace

void on_spans(State& state, Worker& worker, const wire::Spans& message) {
  const wire::SpanList spans = wire::decode_spans(message.body.span(), worker.hello.slots);
  const double sent_s =
      time_of_sending(worker.record, spans.sent_ns, state.history.seconds_at(state.now));
  double added_s = 0;
  for (const wire::SpanRecord& record : spans.records) {
    const auto found = state.kernels_by_ref.find(KernelRef{record.kernel});
    const Kernel* kernel = found == state.kernels_by_ref.end() ? nullptr : found->second;
    if (kernel != nullptr) record_use(state, *kernel);
    Span span{.start_s = sent_s - to_seconds(record.ago_ns),
              .length_s = to_seconds(std::min(+record.length_ns, +record.ago_ns)),
              .first_task = record.first_task,
              .rows = record.rows,
              .run_s = record.run_s,
              .tasks = record.tasks,
              .failed = record.failed,
              .worker = worker.record.number,
              .kernel = kernel == nullptr ? activity::no_kernel : kernel->record->number,
              .slot = record.slot};
    if (record.kind < Kind::compilation) {
      added_s += add_to_slot(state, worker.record, record, span);
    } else {
      span.kind = record.kind == Kind::compilation ? activity::SpanKind::compilation
                                                   : activity::SpanKind::cache_load;
      add_build(state, worker.record, kernel, span);
    }
  }
  // A running task's time includes its setup and its result's way here. That stays counted, since
  // Prometheus takes any fall of a counter for a restart.
  if (added_s < 0) worker.record.busy_s -= added_s;
}

double running_s(const State& state, const SlotRecord& slot) {
  return slot.running ? until_now(state, *slot.running).length_s * slot.running_threads : 0;
}

Span until_now(const State& state, Span running) {
  running.length_s = std::max(state.history.seconds_at(state.now) - running.start_s, 0.0);
  running.run_s = static_cast<float>(running.length_s);
  return running;
}

void close_spans(State& state, Worker& worker) {
  for (SlotRecord& slot : worker.record.slots) close(state.history, slot);
}

void end_spans(State& state, Worker& worker, bool as_failed) {
  close_spans(state, worker);
  for (SlotRecord& slot : worker.record.slots) {
    if (!slot.running) continue;
    Span span = until_now(state, *std::exchange(slot.running, std::nullopt));
    span.failed = as_failed ? span.tasks : 0;
    state.history.spans.add(span);
  }
}

}  // namespace kernelcast::scheduler
