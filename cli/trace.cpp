#include "cli/trace.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/format.h>

#include "support/escapes.hpp"

namespace kernelcast::cli {
namespace {

using wire::activity::Sample;
using wire::activity::Span;
using wire::activity::SpanKind;

/// Perfetto takes 0 for the system's idle task, and a thread's number to be unique among processes.
constexpr std::uint64_t scheduler_pid = 1;
constexpr std::uint64_t ids_a_worker = 10'000;
constexpr std::uint64_t compiler_thread = 9'999;

std::uint64_t pid_of(const Span& span) { return (span.worker + std::uint64_t{1}) * ids_a_worker; }

std::uint64_t tid_of(const Span& span) {
  return pid_of(span) + (span.kind == SpanKind::tasks ? span.slot + 1U : compiler_thread);
}

class Writer {
 public:
  explicit Writer(const Trace& trace) : trace_(trace) {
    for (const auto* spans : {&trace.ended, &trace.running}) {
      for (const Span& span : *spans) origin_s_ = std::min(origin_s_, span.start_s);
    }
    // It begins with the first task that waited, unless the spans of that time are forgotten.
    const auto first = std::ranges::find_if(
        trace.samples, [](const Sample& sample) { return sample.waiting + sample.running > 0; });
    if (first != trace.samples.end() && trace.dropped == 0) {
      origin_s_ = std::min(origin_s_, first->time_s);
    }
    if (std::isinf(origin_s_) && !trace.samples.empty()) origin_s_ = trace.samples.back().time_s;
  }

  std::string write() && {
    name("process_name", scheduler_pid, scheduler_pid, "scheduler");
    write_counters();
    for (const Span& span : trace_.ended) write_span(span, false);
    for (const Span& span : trace_.running) write_span(span, true);
    return std::move(text_) + "\n]}\n";
  }

 private:
  template <class... Arguments>
  void append(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] std::int64_t microseconds(double time_s) const {
    return std::llround(1e6 * (time_s - origin_s_));
  }

  void begin_event(std::string_view phase, std::string_view name, std::uint64_t pid,
                   std::uint64_t tid) {
    append(R"({}{{"ph":"{}","name":{},"pid":{},"tid":{})", std::exchange(separator_, ",\n"), phase,
           json_string(name), pid, tid);
  }

  void name(std::string_view what, std::uint64_t pid, std::uint64_t tid, std::string_view text) {
    begin_event("M", what, pid, tid);
    append(R"(,"args":{{"name":{}}}}})", json_string(text));
  }

  void count(std::string_view counter, double time_s, std::string_view values) {
    begin_event("C", counter, scheduler_pid, scheduler_pid);
    append(R"(,"ts":{},"args":{{{}}}}})", std::max<std::int64_t>(microseconds(time_s), 0), values);
  }

  void write_counters() {
    const std::vector<Sample>& samples = trace_.samples;
    for (std::size_t index = 0; index < samples.size(); ++index) {
      const Sample& sample = samples[index];
      const Sample& next = samples[std::min(index + 1, samples.size() - 1)];
      if (&next != &sample && next.time_s <= origin_s_) continue;
      const auto rate = [&](std::uint64_t Sample::* total) {
        const double seconds = next.time_s - sample.time_s;
        return seconds > 0 ? static_cast<double>(next.*total - sample.*total) / seconds : 0;
      };
      count("tasks", sample.time_s,
            fmt::format(R"("waiting":{},"running":{})", sample.waiting, sample.running));
      count("cluster", sample.time_s, fmt::format(R"("slots":{})", sample.slots));
      count("per second", sample.time_s,
            fmt::format(R"("done":{:.1f},"failed":{:.1f},"rows":{:.1f})", rate(&Sample::done),
                        rate(&Sample::failed), rate(&Sample::rows_done)));
    }
  }

  /// When the span's thread is next free. Names the thread, and its process, if they are new.
  std::int64_t& thread_of(const Span& span) {
    const auto first = free_from_us_.lower_bound(pid_of(span));
    if (first == free_from_us_.end() || first->first >= pid_of(span) + ids_a_worker) {
      name("process_name", pid_of(span), pid_of(span),
           "worker " + trace_.workers.at(span.worker).name);
    }
    const auto [thread, is_new] = free_from_us_.try_emplace(tid_of(span), 0);
    if (is_new) {
      name("thread_name", pid_of(span), tid_of(span),
           span.kind == SpanKind::tasks ? fmt::format("slot {}", span.slot) : "compiler");
    }
    return thread->second;
  }

  void write_span(const Span& span, bool is_running) {
    std::int64_t& free_from_us = thread_of(span);
    // Rounding must not make two overlap, or Perfetto would drop one.
    const std::int64_t start_us = std::max(microseconds(span.start_s), free_from_us);
    const std::int64_t end_us = std::max(microseconds(span.start_s + span.length_s), start_us);
    if (span.kind != SpanKind::cache_load) free_from_us = end_us;

    const auto kernel = trace_.kernels.find(span.kernel);
    const bool is_named = kernel != trace_.kernels.end();
    std::string title = span.tasks > 1 ? "(several kernels)" : "(unknown kernel)";
    if (is_named) title = kernel->second.name;
    const auto [category, prefix] = labels_of(span.kind);
    begin_event("X", fmt::format("{}{}{}", prefix, title, span.failed > 0 ? " (failed)" : ""),
                pid_of(span), tid_of(span));
    append(R"(,"cat":"{}","ts":{},"dur":{},"args":{{"failed":{})", category, start_us,
           end_us - start_us, span.failed);
    if (is_named) append(R"(,"kernel":{})", json_string(kernel->second.id));
    if (span.kind == SpanKind::tasks) {
      append(R"(,"tasks":{},"rows":{},"first_task":{},"run_us":{:.3f})", span.tasks, span.rows,
             span.first_task, 1e6 * span.run_s);
    }
    text_ += is_running ? R"(,"unfinished":true}})" : "}}";
  }

  static std::pair<std::string_view, std::string_view> labels_of(SpanKind kind) {
    if (kind == SpanKind::tasks) return {"tasks", ""};
    if (kind == SpanKind::compilation) return {"compilation", "compile "};
    return {"cache", "load "};
  }

  const Trace& trace_;
  double origin_s_ = HUGE_VAL;
  std::string text_ = R"({"displayTimeUnit":"ms","traceEvents":[)";
  std::string_view separator_ = "\n";
  std::map<std::uint64_t, std::int64_t> free_from_us_;  ///< By thread.
};

bool has_same_counts(Sample one, Sample other) {
  one.time_s = other.time_s;
  return one.fields() == other.fields();
}

}  // namespace

void Trace::add(const wire::activity::Report& report) {
  const wire::activity::Timeline& timeline = report.timeline;
  for (const auto& worker : timeline.workers) workers.try_emplace(worker.number, worker);
  for (const auto& kernel : timeline.kernels) kernels.try_emplace(kernel.number, kernel);
  ended.insert(ended.end(), timeline.ended.records.begin(), timeline.ended.records.end());
  dropped += timeline.ended.dropped;
  running = timeline.running;

  const auto add_sample = [&](const Sample& sample) {
    if (samples.empty() || sample.time_s > samples.back().time_s) samples.push_back(sample);
  };
  for (const Sample& sample : report.samples.records) add_sample(sample);
  const wire::activity::Totals& totals = report.overview.totals;
  const Sample present{report.now_s,   totals.done,    totals.failed, totals.rows_done,
                       totals.waiting, totals.running, totals.slots};
  // Otherwise a trace would stretch from the end of the run until it was asked for.
  if (samples.empty() || !has_same_counts(present, samples.back())) add_sample(present);
}

std::string chrome_json(const Trace& trace) { return Writer(trace).write(); }

}  // namespace kernelcast::cli
