#include "dashboard/page_data.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include <nlohmann/json.hpp>

#include "support/programs.hpp"

namespace kernelcast::dashboard {
namespace {

namespace activity = wire::activity;
using activity::Span;
using nlohmann::json;

/// About a pixel, at the timeline's closest view.
constexpr double finest_s = 0.01;

/// Joins neighbours that the page couldn't tell apart, to spare the network and the browser.
std::vector<Span> coarsened(const std::vector<Span>& spans) {
  std::vector<Span> result;
  std::map<std::tuple<std::uint32_t, std::uint16_t>, std::size_t> latest_of_slot;
  for (const Span& span : spans) {
    if (span.kind == activity::SpanKind::tasks) {
      const auto [latest, is_first] = latest_of_slot.try_emplace({span.worker, span.slot});
      Span* const before = is_first ? nullptr : &result[latest->second];
      const double end_s = span.start_s + span.length_s;
      if (before != nullptr && before->kernel == span.kernel && before->start_s <= span.start_s &&
          end_s - before->start_s <= finest_s) {
        before->length_s = end_s - before->start_s;
        before->run_s += span.run_s;
        before->tasks += span.tasks;
        before->failed += span.failed;
        continue;
      }
      latest->second = result.size();
    }
    result.push_back(span);
  }
  return result;
}

/// Whole microseconds are a third as long in JSON as a double's digits.
std::int64_t microseconds(double seconds) { return std::llround(seconds * 1e6); }

json json_of(const Span& span) {
  return {span.worker,
          span.kind,
          span.slot,
          span.kernel,
          microseconds(span.start_s),
          microseconds(span.length_s),
          microseconds(span.run_s),
          span.tasks,
          span.failed};
}

json json_of(const activity::Sample& sample) {
  return {sample.time_s, sample.done, sample.failed, sample.waiting, sample.running};
}

json json_of(const activity::Totals& totals) {
  return {{"clients", totals.clients},
          {"slots", totals.slots},
          {"waiting", totals.waiting},
          {"running", totals.running},
          {"done", totals.done},
          {"failed", totals.failed},
          {"memoized", totals.memoized},
          {"rows_done", totals.rows_done},
          {"workers_lost", totals.workers_lost}};
}

json json_of(const activity::Worker& worker) {
  return {{"number", worker.number},
          {"name", worker.name},
          {"cpu", worker.cpu},
          {"slots", worker.slots},
          {"busy_slots", worker.busy_slots},
          {"busy_s", worker.busy_s},
          {"done", worker.done},
          {"failed", worker.failed},
          {"memory_bytes", worker.memory_bytes},
          {"spilled_bytes", worker.spilled_bytes},
          {"retiring", worker.retiring}};
}

json json_of(const activity::Kernel& kernel) {
  return {{"id", kernel.id},
          {"name", kernel.name},
          {"waiting", kernel.waiting},
          {"done", kernel.done},
          {"failed", kernel.failed},
          {"compilations", kernel.compilations},
          {"cache_hits", kernel.cache_hits},
          {"compile_s", kernel.compile_s},
          {"run_s", kernel.run_s},
          {"run_times", kernel.run_times}};
}

json json_of(const activity::Failure& failure) {
  return {{"time_s", failure.time_s}, {"cause", name_of(failure.cause)},
          {"kernel", failure.kernel}, {"kernel_id", failure.kernel_id},
          {"worker", failure.worker}, {"message", failure.message},
          {"count", failure.count}};
}

json json_of(const activity::WorkerName& worker) {
  return {{"number", worker.number}, {"name", worker.name}, {"slots", worker.slots}};
}

json json_of(const activity::KernelName& kernel) {
  return {{"number", kernel.number}, {"id", kernel.id}, {"name", kernel.name}};
}

template <class Record>
json list_of(const std::vector<Record>& records) {
  json list = json::array();
  for (const Record& record : records) list.push_back(json_of(record));
  return list;
}

}  // namespace

std::string page_data(const activity::Report& report) {
  const activity::Timeline& timeline = report.timeline;
  json data;
  data["version"] = version();
  // As text, since JavaScript's numbers lack the digits.
  data["epoch"] = std::to_string(report.epoch);
  data["now_s"] = report.now_s;
  data["totals"] = json_of(report.overview.totals);
  data["workers"] = list_of(report.overview.workers);
  data["kernels"] = list_of(report.overview.kernels);
  data["kernels_left_out"] = report.overview.kernels_left_out;
  data["run_time_bounds_s"] = activity::run_time_bounds_s;
  data["failures"] = list_of(report.failures);
  data["samples"] = list_of(report.samples.records);
  data["next_sample"] = report.samples.next;
  data["spans"] = list_of(coarsened(timeline.ended.records));
  data["next_span"] = timeline.ended.next;
  data["spans_dropped"] = timeline.ended.dropped;
  data["running"] = list_of(timeline.running);
  data["span_workers"] = list_of(timeline.workers);
  data["span_kernels"] = list_of(timeline.kernels);
  return data.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace kernelcast::dashboard
