#include "scheduler/report.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/core.h>

#include "scheduler/history.hpp"
#include "scheduler/sender.hpp"
#include "scheduler/timeline.hpp"

namespace kernelcast::scheduler {
namespace {

constexpr std::size_t most_spans_a_page = 65'536;
constexpr std::size_t most_kernels_listed = 16'384;
/// Each task may have a lane of its own. So many stand for the rest.
constexpr std::size_t most_lanes_weighed = 1024;

template <class Visit>
void for_each_worker(State& state, Visit visit) {
  for (auto* workers : {&state.workers, &state.leaving}) {
    for (auto& [peer, worker] : *workers) visit(worker);
  }
}

void weigh_waiting_work(const State& state, activity::Totals& totals) {
  std::size_t lanes = 0;
  double tasks = 0;
  double slots = 0;
  double work_s = 0;
  for (const Client& client : state.ready_clients) {
    for (const auto& [rank, lane] : client.ready_lanes) {
      if (++lanes > most_lanes_weighed) break;
      const Task& first = lane->waiting.front();
      const auto measured = measured_ns(*lane->kernel, first.rows);
      const double each_s = measured ? 1e-9 * *measured : seconds_between(first.arrived, state.now);
      const auto count = static_cast<double>(lane->waiting.size());
      tasks += count;
      slots += count * lane->options.threads;
      work_s += count * lane->options.threads * each_s;
    }
  }
  if (tasks == 0) return;
  totals.ready = state.tasks_waiting;
  const double scale = static_cast<double>(state.tasks_waiting) / tasks;
  totals.wanted_slots = static_cast<std::uint64_t>(slots * scale);
  totals.waiting_work_s = work_s * scale;
}

activity::Worker describe(const State& state, const Worker& worker) {
  const WorkerRecord& record = worker.record;
  const double now_s = state.history.seconds_at(state.now);
  double busy_s = record.busy_s;
  for (const SlotRecord& slot : record.slots) busy_s += running_s(state, slot);
  const bool is_idle = worker.held_tasks() == 0 && worker.slots_asked == 0;
  return {.number = record.number,
          .name = worker.hello.name,
          .cpu = worker.hello.cpu,
          .slots = worker.hello.slots,
          .busy_slots = worker.busy_slots(),
          .queued = worker.held_tasks() - worker.running_tasks(),
          .joined_s = record.joined_s,
          .busy_s = busy_s,
          .idle_s = is_idle ? now_s - record.last_busy_s : 0,
          .done = worker.tasks_done,
          .failed = record.failed,
          .compilations = worker.counts.compilations,
          .cache_hits = worker.counts.cache_loads,
          .memory_bytes = worker.depot.memory_bytes,
          .spilled_bytes = worker.depot.spilled_bytes,
          .retiring = worker.retiring || state.leaving.contains(worker.peer)};
}

void list_kernels(State& state, std::size_t most, activity::Overview& overview) {
  // A worker starts its tasks in the order in which it got them.
  std::unordered_map<std::uint32_t, std::uint64_t> running;
  for (const auto& [peer, worker] : state.workers) {
    for (const Task& task : worker.tasks | std::views::take(worker.running_tasks())) {
      const Kernel& kernel = *task.lane->kernel;
      if (running[kernel.record->number]++ == 0) record_use(state, kernel);
    }
  }
  const History& history = state.history;
  for (const KernelRecords* records : {&history.kernels, &history.former_kernels}) {
    for (const KernelRecord& record : *records) {
      if (overview.kernels.size() == most) break;
      activity::Kernel& kernel = overview.kernels.emplace_back(record.counts);
      kernel.running = running[record.number];
      kernel.waiting = record.unfinished - kernel.running;
    }
  }
  overview.kernels_left_out = history.kernels_by_number.size() - overview.kernels.size();
}

activity::Overview overview_of(State& state, const activity::Query& query) {
  activity::Overview overview{totals_of(state)};
  const wire::DepotCounts depot = state.storage->counts();
  overview.totals.memory_bytes = depot.memory_bytes;
  overview.totals.spilled_bytes = depot.spilled_bytes;
  weigh_waiting_work(state, overview.totals);
  for_each_worker(
      state, [&](const Worker& worker) { overview.workers.push_back(describe(state, worker)); });
  std::ranges::sort(overview.workers, {}, &activity::Worker::number);
  list_kernels(state, std::min<std::size_t>(query.most_kernels, most_kernels_listed), overview);
  return overview;
}

template <class Record, std::size_t Most>
activity::Page<Record> page_of(const Latest<Record, Most>& latest, std::uint64_t from,
                               std::size_t most, bool newest) {
  from = std::min(from, latest.next());
  std::uint64_t first = std::max(from, latest.first);
  const std::uint64_t count = std::min<std::uint64_t>(latest.next() - first, most);
  if (newest) first = latest.next() - count;
  const auto begin = latest.records.begin() + static_cast<std::ptrdiff_t>(first - latest.first);
  return {.records = {begin, begin + static_cast<std::ptrdiff_t>(count)},
          .next = first + count,
          .dropped = first - from,
          .more = first + count < latest.next()};
}

void name_all(const History& history, activity::Timeline& timeline) {
  std::set<std::uint32_t> workers;
  std::set<std::uint32_t> kernels;
  for (auto* spans : {&timeline.ended.records, &timeline.running}) {
    for (activity::Span& span : *spans) {
      workers.insert(span.worker);
      if (!history.kernels_by_number.contains(span.kernel)) span.kernel = activity::no_kernel;
      if (span.kernel != activity::no_kernel) kernels.insert(span.kernel);
    }
  }
  for (const std::uint32_t number : workers) {
    const auto found = history.worker_names.find(number);
    timeline.workers.push_back(found != history.worker_names.end()
                                   ? found->second
                                   : activity::WorkerName{number, fmt::format("#{}", number)});
  }
  for (const std::uint32_t number : kernels) {
    const activity::Kernel& kernel = history.kernels_by_number.at(number)->counts;
    timeline.kernels.push_back({number, kernel.id, kernel.name});
  }
}

activity::Timeline timeline_of(State& state, std::uint64_t from, const activity::Query& query) {
  activity::Timeline timeline;
  for_each_worker(state, [&](Worker& worker) {
    close_spans(state, worker);
    for (const SlotRecord& slot : worker.record.slots) {
      if (slot.running) timeline.running.push_back(until_now(state, *slot.running));
    }
  });
  timeline.ended =
      page_of(state.history.spans, from, std::min<std::size_t>(query.most_spans, most_spans_a_page),
              query.newest_spans);
  name_all(state.history, timeline);
  return timeline;
}

}  // namespace

activity::Report report_activity(State& state, const activity::Query& query) {
  const History& history = state.history;
  const auto began = std::chrono::floor<std::chrono::microseconds>(history.began.value_or(Time()));
  activity::Report report{.epoch = static_cast<std::uint64_t>(began.time_since_epoch().count()),
                          .now_s = history.seconds_at(state.now),
                          .dashboard = history.dashboard_link};
  if (query.overview) report.overview = overview_of(state, query);
  if (query.failures) report.failures.assign(history.failures.begin(), history.failures.end());
  if (query.samples_from) {
    report.samples = page_of(history.samples, *query.samples_from, History::most_samples, false);
  }
  if (query.spans_from) report.timeline = timeline_of(state, *query.spans_from, query);
  return report;
}

}  // namespace kernelcast::scheduler
