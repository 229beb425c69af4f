#include "dashboard/metrics.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include <fmt/format.h>

#include "support/escapes.hpp"
#include "support/programs.hpp"

namespace kernelcast::dashboard {
namespace {

using wire::activity::Kernel;
using wire::activity::Totals;
using wire::activity::Worker;

/// One byte that isn't UTF-8 would have Prometheus refuse the whole page.
std::string label_value(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const char32_t character = take_character(text);
    if (character == '"' || character == '\\' || character == '\n') out += '\\';
    append_utf8(out, character == '\n' ? U'n' : character < U' ' ? U'\uFFFD' : character);
  }
  return out + '"';
}

/// Names may repeat, so an ID keeps the series apart.
std::string labels_of(const Worker& worker) {
  return fmt::format(R"(worker={},worker_id="{}")", label_value(worker.name), worker.number);
}

std::string labels_of(const Kernel& kernel) {
  return fmt::format("kernel={},kernel_id={}", label_value(kernel.name), label_value(kernel.id));
}

class Exposition {
 public:
  void begin(std::string_view name, std::string_view type, std::string_view help) {
    fmt::format_to(std::back_inserter(text_),
                   "# HELP kernelcast_{0} {1}\n# TYPE kernelcast_{0} {2}\n", name, help, type);
  }

  template <class Number>
  void sample(std::string_view name, std::string_view labels, Number value) {
    if (labels.empty()) {
      fmt::format_to(std::back_inserter(text_), "kernelcast_{} {}\n", name, value);
    } else {
      fmt::format_to(std::back_inserter(text_), "kernelcast_{}{{{}}} {}\n", name, labels, value);
    }
  }

  template <class Number>
  void one(std::string_view name, Number value, std::string_view help) {
    begin(name, type_of(name), help);
    sample(name, "", value);
  }

  /// Returns a function that adds a metric with a series for each of `things`.
  template <class Thing>
  auto for_each_of(const std::vector<Thing>& things) {
    std::vector<std::string> labels;
    labels.reserve(things.size());
    for (const Thing& thing : things) labels.push_back(labels_of(thing));
    return [this, &things, labels](std::string_view name, auto field, std::string_view help) {
      begin(name, type_of(name), help);
      for (std::size_t index = 0; index < things.size(); ++index) {
        sample(name, labels[index], +std::invoke(field, things[index]));
      }
    };
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string_view type_of(std::string_view name) {
    return name.ends_with("_total") ? "counter" : "gauge";
  }

  std::string text_;
};

void add_totals(Exposition& out, const Totals& totals) {
  out.one("clients", totals.clients, "Connected clients.");
  out.one("slots", totals.slots, "Slots of all workers.");
  out.one("slots_busy", totals.busy_slots, "Slots that have a task.");
  out.one("tasks_waiting", totals.waiting, "Tasks that wait for a slot, an input or a compiler.");
  out.one("tasks_ready", totals.ready, "Waiting tasks that have their inputs, but no worker.");
  out.one("tasks_running", totals.running, "Tasks that are running.");
  out.one("tasks_done_total", totals.done, "Tasks that succeeded. Each piece of a map is one.");
  out.one("tasks_failed_total", totals.failed, "Tasks that failed.");
  out.one("tasks_memoized_total", totals.memoized, "Tasks answered with a memoized result.");
  out.one("rows_done_total", totals.rows_done, "Rows that succeeded. A plain call is one.");
  out.one("workers_lost_total", totals.workers_lost, "Workers that went without saying so.");
  out.one("compilations_total", totals.compilations, "Kernels that workers compiled.");
  out.one("cache_hits_total", totals.cache_hits, "Kernels that workers found in their caches.");
  out.one("scheduler_memory_bytes", totals.memory_bytes, "The scheduler's large values in memory.");
  out.one("scheduler_spilled_bytes", totals.spilled_bytes, "The scheduler's large values on disk.");
}

void add_failures(Exposition& out, const Totals& totals) {
  out.begin("failures_total", "counter", "Failures by cause, with those that a retry made good.");
  for (std::size_t cause = 0; cause < totals.failures.size(); ++cause) {
    std::string name(name_of(static_cast<wire::activity::Cause>(cause)));
    std::ranges::replace(name, ' ', '_');
    out.sample("failures_total", "cause=" + label_value(name), totals.failures[cause]);
  }
}

void add_workers(Exposition& out, const std::vector<Worker>& workers) {
  out.one("workers", workers.size(), "Connected workers.");
  const auto add = out.for_each_of(workers);
  add("worker_slots", &Worker::slots, "The worker's slots.");
  add("worker_slots_busy", &Worker::busy_slots, "The worker's slots that have a task.");
  add("worker_busy_seconds_total", &Worker::busy_s, "Time spent on tasks, summed over slots.");
  add("worker_tasks_queued", &Worker::queued, "Tasks that the worker holds without a slot.");
  add("worker_tasks_done_total", &Worker::done, "Tasks that succeeded on the worker.");
  add("worker_tasks_failed_total", &Worker::failed, "Tasks that failed on the worker.");
  add("worker_compilations_total", &Worker::compilations, "Kernels that the worker compiled.");
  add("worker_cache_hits_total", &Worker::cache_hits, "Kernels that it found in its cache.");
  add("worker_memory_bytes", &Worker::memory_bytes, "The worker's large values in memory.");
  add("worker_spilled_bytes", &Worker::spilled_bytes, "The worker's large values on disk.");
  add("worker_retiring", &Worker::retiring, "1 if the worker takes no more tasks.");
}

void add_run_times(Exposition& out, const Kernel& kernel) {
  constexpr auto& bounds = wire::activity::run_time_bounds_s;
  const std::string labels = labels_of(kernel);
  std::uint64_t count = 0;
  for (std::size_t bucket = 0; bucket <= bounds.size(); ++bucket) {
    if (bucket < kernel.run_times.size()) count += kernel.run_times[bucket];
    const std::string bound = bucket < bounds.size() ? fmt::format("{}", bounds[bucket]) : "+Inf";
    out.sample("kernel_run_seconds_bucket", fmt::format(R"({},le="{}")", labels, bound), count);
  }
  out.sample("kernel_run_seconds_sum", labels, kernel.run_s);
  out.sample("kernel_run_seconds_count", labels, count);
}

void add_kernels(Exposition& out, const std::vector<Kernel>& kernels) {
  const auto add = out.for_each_of(kernels);
  add("kernel_tasks_waiting", &Kernel::waiting, "The kernel's tasks that wait.");
  add("kernel_tasks_running", &Kernel::running, "The kernel's tasks that are running.");
  add("kernel_tasks_done_total", &Kernel::done, "The kernel's tasks that succeeded.");
  add("kernel_tasks_failed_total", &Kernel::failed, "The kernel's tasks that failed.");
  add("kernel_rows_done_total", &Kernel::rows_done, "The kernel's rows that succeeded.");
  add("kernel_compilations_total", &Kernel::compilations, "How often a worker compiled it.");
  add("kernel_compile_seconds_total", &Kernel::compile_s, "Time that its compilations took.");
  add("kernel_cache_hits_total", &Kernel::cache_hits, "How often a worker found it in its cache.");
  out.begin("kernel_run_seconds", "histogram", "How long its tasks ran, failed ones too.");
  for (const Kernel& kernel : kernels) add_run_times(out, kernel);
}

}  // namespace

std::string metrics(const wire::activity::Report& report) {
  Exposition out;
  out.begin("build_info", "gauge", "Always 1, with the scheduler's version as a label.");
  out.sample("build_info", "version=" + label_value(version()), 1);
  add_totals(out, report.overview.totals);
  add_failures(out, report.overview.totals);
  add_workers(out, report.overview.workers);
  add_kernels(out, report.overview.kernels);
  return out.take();
}

}  // namespace kernelcast::dashboard
