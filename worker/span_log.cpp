#include "worker/span_log.hpp"

#include <algorithm>

namespace kernelcast::worker {
namespace {

/// Run times come from memory that a kernel can write over.
std::chrono::nanoseconds to_duration(float seconds) {
  constexpr double longest_s = 1e9;
  const double bounded_s = seconds > 0 ? std::min<double>(seconds, longest_s) : 0;
  return std::chrono::nanoseconds(static_cast<std::int64_t>(bounded_s * 1e9));
}

std::uint64_t ns_between(Time from, Time to) {
  return from < to ? static_cast<std::uint64_t>(std::chrono::nanoseconds(to - from).count()) : 0;
}

}  // namespace

void SpanLog::add(Kind kind, SlotIndex slot, const Task& task, Time start) {
  entries_.push_back({start,
                      {.first_task = task.id,
                       .rows = wire::rows_in(task.rows),
                       .tasks = 1,
                       .kernel = task.kernel,
                       .slot = static_cast<std::uint16_t>(slot),
                       .threads = static_cast<std::uint16_t>(task.threads),
                       .kind = kind}});
  joinable_.reset();
}

void SpanLog::on_ended(SlotIndex slot, const Task& task, Time batch_began, float offset_s,
                       float run_s, bool failed) {
  const bool is_brief = run_s < wire::brief_task_s;
  if (is_brief && joinable_ == batch_began && entries_.back().record.slot == slot) {
    wire::SpanRecord& record = entries_.back().record;
    ++record.tasks;
    record.rows += wire::rows_in(task.rows);
    if (record.kernel != task.kernel) record.kernel = KernelRef{};
  } else {
    add(Kind::ended, slot, task, batch_began + to_duration(offset_s));
    if (is_brief) joinable_ = batch_began;
    told_[slot].reset();
  }
  entries_.back().record.run_s += run_s;
  entries_.back().record.failed += failed ? 1 : 0;
}

std::optional<Time> SpanLog::on_running(SlotIndex slot, const Task* task, Time batch_began,
                                        float offset_s, Time now) {
  std::optional<Time> start;
  if (task != nullptr) start = batch_began + to_duration(offset_s);
  if (told_[slot] == start) return std::nullopt;
  if (std::exchange(told_[slot], std::nullopt)) {
    entries_.push_back({now, {.slot = static_cast<std::uint16_t>(slot), .kind = Kind::stopped}});
    joinable_.reset();
  }
  if (!start) return std::nullopt;
  if (now < *start + long_task) return *start + long_task;
  add(Kind::running, slot, *task, *start);
  told_[slot] = start;
  return std::nullopt;
}

void SpanLog::on_prepared(KernelRef number, std::optional<KernelRef> ref, Kind kind, bool failed) {
  const auto build = builds_.extract(number);
  entries_.push_back(
      {build && kind == Kind::compilation ? build.mapped() : std::nullopt,
       {.failed = failed ? 1U : 0, .kernel = ref.value_or(KernelRef{}), .kind = kind}});
  joinable_.reset();
}

wire::SpanList SpanLog::take(Time now, const RefOf& ref_of) {
  for (auto& [number, began] : builds_) began = began.value_or(now);
  wire::SpanList spans{ns_between(Time(), now)};
  spans.records.reserve(entries_.size());
  for (auto& [start, record] : entries_) {
    record.ago_ns = record.length_ns = ns_between(start.value_or(now), now);
    if (record.kind == Kind::ended) {
      const std::chrono::nanoseconds length = to_duration(record.run_s);
      record.length_ns = static_cast<std::uint64_t>(length.count());
      record.run_s = std::chrono::duration<float>(length).count();
    }
    if (record.tasks > 0) record.kernel = ref_of(KernelRef{record.kernel}).value_or(KernelRef{});
    spans.records.push_back(record);
  }
  entries_.clear();
  joinable_.reset();
  return spans;
}

void SpanLog::start_over() {
  entries_.clear();
  joinable_.reset();
  std::ranges::fill(told_, std::nullopt);
}

}  // namespace kernelcast::worker
