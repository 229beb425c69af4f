#include "scheduler/history.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/timeline.hpp"
#include "wire/spans.hpp"

namespace kernelcast::scheduler {
namespace {

constexpr std::chrono::milliseconds sample_interval{250};
constexpr std::size_t most_former_kernels = 1024;
constexpr std::size_t most_name_bytes = 200;
constexpr std::size_t most_message_bytes = 1000;
/// How far back a failure looks for its like. Every task may fail, so this must be cheap.
constexpr std::size_t most_compared = 8;

/// Never within a UTF-8 character.
std::string_view cut_to(std::string_view text, std::size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  std::size_t size = most_bytes;
  while (size > most_bytes - 3 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80) --size;
  return text.substr(0, size);
}

void take_sample(State& state) {
  History& history = state.history;
  const activity::Totals totals = totals_of(state);
  activity::Sample sample{.done = totals.done,
                          .failed = totals.failed,
                          .rows_done = totals.rows_done,
                          .waiting = totals.waiting,
                          .running = totals.running,
                          .slots = totals.slots};
  if (!history.samples.records.empty()) {
    activity::Sample& last = history.samples.records.back();
    sample.time_s = last.time_s;
    if (sample.fields() == last.fields()) return;
  }
  sample.time_s = history.seconds_at(state.now);
  history.samples.add(sample);
}

}  // namespace

void pass_time(State& state, Time now) {
  History& history = state.history;
  if (!history.began) history.began = history.sample_due = state.now = now;
  if (now >= history.sample_due) {
    take_sample(state);
    history.sample_due = state.now + sample_interval;
  }
  state.now = now;
}

activity::Totals totals_of(const State& state) {
  activity::Totals totals = state.history.totals;
  totals.clients = state.clients.size();
  totals.slots = state.slots;
  totals.done = state.tasks_done;
  totals.failed = state.tasks_failed;
  totals.memoized = state.tasks_memoized;
  for (const auto& [peer, worker] : state.workers) {
    totals.running += worker.running_tasks();
    totals.busy_slots += worker.busy_slots();
  }
  for (const auto& [peer, client] : state.clients) totals.waiting += client.tasks.size();
  totals.waiting -= totals.running;
  return totals;
}

void record_arrival(State& state, Kernel& kernel) {
  if (!kernel.identity.runnable) return;
  History& history = state.history;
  if (const auto former = history.former_by_id.extract(kernel.identity.id)) {
    history.kernels.splice(history.kernels.begin(), history.former_kernels, former.mapped());
  } else {
    KernelRecord& record = history.kernels.emplace_front();
    record.number = ++history.last_kernel;
    record.id = kernel.identity.id;
    record.counts.id = record.id.hex();
    record.counts.run_times.resize(activity::run_time_bounds_s.size() + 1);
    history.kernels_by_number.emplace(record.number, &record);
  }
  kernel.record = history.kernels.begin();
  kernel.record->counts.name = cut_to(kernel.identity.name, most_name_bytes);
}

void record_departure(State& state, const Kernel& kernel) {
  if (!kernel.identity.runnable) return;
  History& history = state.history;
  KernelRecords& former = history.former_kernels;
  former.splice(former.begin(), history.kernels, kernel.record);
  history.former_by_id.emplace(kernel.identity.id, kernel.record);
  if (former.size() <= most_former_kernels) return;
  history.former_by_id.erase(former.back().id);
  history.kernels_by_number.erase(former.back().number);
  former.pop_back();
}

void record_use(State& state, const Kernel& kernel) {
  KernelRecords& kernels = state.history.kernels;
  kernels.splice(kernels.begin(), kernels, kernel.record);
}

void record_arrival(State& state, Worker& worker) {
  History& history = state.history;
  const double now_s = history.seconds_at(state.now);
  const std::uint32_t number = ++history.last_worker;
  worker.record = {.number = number, .joined_s = now_s, .last_busy_s = now_s};
  history.worker_names[number] = {number, std::string(cut_to(worker.hello.name, most_name_bytes)),
                                  worker.hello.slots};
}

void record_departure(State& state, Worker& worker, bool was_lost) {
  History& history = state.history;
  end_spans(state, worker, was_lost);
  if (was_lost) {
    ++history.totals.workers_lost;
    record_failure(state, activity::Cause::lost_worker, nullptr, &worker,
                   fmt::format("its connection ended without a goodbye; tasks that it had: {}",
                               worker.held_tasks()));
  }
  history.former_workers.push_back(worker.record.number);
  if (history.former_workers.size() <= History::most_former) return;
  history.worker_names.erase(history.former_workers.front());
  history.former_workers.pop_front();
}

void record_run(State& state, Worker& worker, const Task& task, const wire::ResultRecord& result) {
  activity::Kernel& counts = task.lane->kernel->record->counts;
  std::size_t bucket = 0;
  while (bucket < activity::run_time_bounds_s.size() &&
         result.run_s > activity::run_time_bounds_s[bucket]) {
    ++bucket;
  }
  ++counts.run_times[bucket];
  counts.run_s += result.run_s;
  if (result.outcome == wire::Outcome::failure) {
    ++worker.record.failed;
    return;
  }
  ++counts.done;
  counts.rows_done += wire::rows_in(task.rows);
  state.history.totals.rows_done += wire::rows_in(task.rows);
}

activity::Cause cause_of(FailureKind kind) {
  if (kind == FailureKind::compile) return activity::Cause::compilation;
  if (kind == FailureKind::crashed) return activity::Cause::crash;
  return kind == FailureKind::timeout ? activity::Cause::timeout : activity::Cause::error;
}

void record_failure(State& state, activity::Cause cause, const Kernel* kernel, const Worker* worker,
                    std::string_view message) {
  History& history = state.history;
  ++history.totals.failures.at(static_cast<std::size_t>(cause));
  activity::Failure failure{.time_s = history.seconds_at(state.now),
                            .cause = cause,
                            .message = std::string(cut_to(message, most_message_bytes))};
  if (worker != nullptr) failure.worker = cut_to(worker->hello.name, most_name_bytes);
  if (kernel != nullptr) {
    failure.kernel = kernel->record->counts.name;
    failure.kernel_id = kernel->record->counts.id;
  }

  auto& failures = history.failures;
  const auto end =
      failures.begin() + static_cast<std::ptrdiff_t>(std::min(failures.size(), most_compared));
  const auto like = std::find_if(failures.begin(), end, [&](const activity::Failure& other) {
    return other.cause == cause && other.message == failure.message &&
           other.kernel_id == failure.kernel_id && other.worker == failure.worker;
  });
  if (like != end) {
    failure.count += like->count;
    failures.erase(like);
  }
  failures.push_front(std::move(failure));
  if (failures.size() > History::most_failures) failures.pop_back();
}

}  // namespace kernelcast::scheduler
