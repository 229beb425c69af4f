#include "cli/status_report.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "cli/aligned.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::cli {
namespace {

namespace activity = wire::activity;
using std::to_string;

constexpr std::size_t most_failures = 5;
constexpr std::size_t most_name_columns = 48;

struct Section {
  Rows rows;  ///< The heading, then the others.
  std::size_t text_columns = 1;
  std::size_t last_text_columns = 0;
  const char* when_empty = nullptr;
  std::uint64_t left_out = 0;

  /// With the blank line before it, if it shows `shown` rows under its heading.
  [[nodiscard]] std::size_t lines(std::size_t shown) const {
    if (rows.size() == 1) return when_empty != nullptr ? 2 : 0;
    return 2 + shown + (hidden(shown) > 0 ? 1 : 0);
  }

  [[nodiscard]] std::uint64_t hidden(std::size_t shown) const {
    return rows.size() - 1 - shown + left_out;
  }

  [[nodiscard]] std::string text(std::size_t shown) const {
    if (rows.size() == 1) return when_empty != nullptr ? fmt::format("\n{}\n", when_empty) : "";
    const Rows part(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(1 + shown));
    return '\n' + aligned(part, text_columns, last_text_columns) +
           (hidden(shown) > 0 ? fmt::format("... and {} more\n", hidden(shown)) : "");
  }
};

std::string cell(std::string_view text, std::size_t most_columns = most_name_columns) {
  return text.empty() ? "-" : clipped(printable(text), most_columns);
}

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

std::string rate_text(double rate) {
  if (rate >= 999'500) return three_digits(rate / 1e6) + "M";
  if (rate >= 999.5) return three_digits(rate / 1e3) + "k";
  return rate == 0 ? "0" : fmt::format("{:.{}f}", rate, rate < 10 ? 1 : 0);
}

std::string run_time_text(double seconds) {
  if (seconds >= 0.9995) return three_digits(seconds) + " s";
  if (seconds >= 0.9995e-3) return three_digits(seconds * 1e3) + " ms";
  return three_digits(seconds * 1e6) + " us";
}

std::string age_text(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds, 0.0, 1e12));
  if (whole < 120) return fmt::format("{} s", whole);
  if (whole < 7200) return fmt::format("{} min", whole / 60);
  return whole < 172'800 ? fmt::format("{} h", whole / 3600) : fmt::format("{} d", whole / 86'400);
}

Section workers_section(const activity::Report& report, const Snapshot* earlier) {
  Section section{
      .rows = {{"WORKER", "BUSY/SLOTS", "LOAD", "DONE", "FAILED", "COMPILED", "CACHED", "CPU"}},
      .last_text_columns = 1,
      .when_empty = "No workers"};
  for (const activity::Worker& worker : report.overview.workers) {
    section.rows.push_back({cell(worker.name) + (worker.retiring ? " (retiring)" : ""),
                            fmt::format("{}/{}", worker.busy_slots, worker.slots),
                            fmt::format("{:.0f}%", 100 * load_of(worker, report, earlier)),
                            to_string(worker.done), to_string(worker.failed),
                            to_string(worker.compilations), to_string(worker.cache_hits),
                            cell(worker.cpu)});
  }
  return section;
}

Section kernels_section(const activity::Overview& overview) {
  constexpr std::size_t id_digits = 8;
  Section section{.rows = {{"KERNEL", "ID", "WAITING", "RUNNING", "DONE", "FAILED", "MEAN RUN",
                            "COMPILED", "CACHED"}},
                  .text_columns = 2,
                  .when_empty = "No kernels",
                  .left_out = overview.kernels_left_out};
  // The order of last use changes all the time, and rows should stay where they are.
  std::vector<activity::Kernel> kernels = overview.kernels;
  std::ranges::sort(kernels, {}, [](const activity::Kernel& kernel) {
    return std::tuple(kernel.waiting + kernel.running == 0, std::string_view(kernel.name),
                      std::string_view(kernel.id));
  });
  for (const activity::Kernel& kernel : kernels) {
    const double timed = std::accumulate(kernel.run_times.begin(), kernel.run_times.end(), 0.0);
    section.rows.push_back({cell(kernel.name), cell(kernel.id.substr(0, id_digits)),
                            to_string(kernel.waiting), to_string(kernel.running),
                            to_string(kernel.done), to_string(kernel.failed),
                            timed > 0 ? run_time_text(kernel.run_s / timed) : "-",
                            to_string(kernel.compilations), to_string(kernel.cache_hits)});
  }
  return section;
}

/// Empty until there has been a large value.
Section values_section(const Status& status) {
  Section section{{{"LARGE VALUES", "IN MEMORY", "SPILLED", "SENT", "RECEIVED"}}};
  const auto add = [&](const std::string& holder, const Status::Values& values) {
    const auto [memory, spilled, sent, received] = values;
    if (memory + spilled + sent + received == 0) return;
    section.rows.push_back({cell(holder), describe_size(memory), describe_size(spilled),
                            describe_size(sent), describe_size(received)});
  };
  add("the scheduler", status.values);
  for (const Status::Worker& worker : status.workers) add(worker.name, worker.values);
  return section;
}

Section failures_section(const activity::Report& report) {
  constexpr std::size_t most_message_columns = 120;
  Section section{.rows = {{"FAILED", "TIMES", "KERNEL", "WORKER", "CAUSE"}}, .text_columns = 5};
  for (const activity::Failure& failure : report.failures) {
    if (section.rows.size() > most_failures) {
      ++section.left_out;
      continue;
    }
    section.rows.push_back({age_text(report.now_s - failure.time_s) + " ago",
                            to_string(failure.count), cell(failure.kernel), cell(failure.worker),
                            cell(fmt::format("{}: {}", name_of(failure.cause),
                                             failure.message.substr(0, failure.message.find('\n'))),
                                 most_message_columns)});
  }
  return section;
}

std::string summary_text(const activity::Report& report) {
  const activity::Totals& totals = report.overview.totals;
  const Rates rates = rates_of(report);
  std::string text = fmt::format("Tasks: {} waiting, {} running, {} done, {} failed",
                                 totals.waiting, totals.running, totals.done, totals.failed);
  if (totals.memoized != 0) text += fmt::format(", {} memoized", totals.memoized);
  text +=
      fmt::format("\nSlots: {} of {} busy, on {}; {} tasks/s", totals.busy_slots, totals.slots,
                  counted(report.overview.workers.size(), "worker"), rate_text(rates.tasks_per_s));
  if (rates.rows_per_s > rates.tasks_per_s) {
    text += fmt::format(", {} rows/s", rate_text(rates.rows_per_s));
  }
  if (!report.dashboard.empty()) text += "\nDashboard: " + printable(report.dashboard);
  return text + '\n';
}

}  // namespace

Rates rates_of(const activity::Report& activity) {
  const double start_s = activity.now_s - rate_window_s;
  activity::Sample before;
  for (const activity::Sample& sample : activity.samples.records) {
    if (sample.time_s <= start_s) before = sample;
  }
  const activity::Totals& totals = activity.overview.totals;
  const double window_s = std::clamp(activity.now_s, 1.0, rate_window_s);
  return {static_cast<double>(totals.done - before.done) / window_s,
          static_cast<double>(totals.rows_done - before.rows_done) / window_s};
}

double load_of(const activity::Worker& worker, const activity::Report& activity,
               const Snapshot* earlier) {
  double since_s = worker.joined_s;
  double busy_s = worker.busy_s;
  if (earlier != nullptr && earlier->activity.epoch == activity.epoch) {
    const auto& workers = earlier->activity.overview.workers;
    const auto before = std::ranges::find(workers, worker.number, &activity::Worker::number);
    if (before != workers.end()) {
      since_s = earlier->activity.now_s;
      busy_s -= before->busy_s;
    }
  }
  const double capacity_s = (activity.now_s - since_s) * worker.slots;
  return capacity_s > 0 ? std::clamp(busy_s / capacity_s, 0.0, 1.0) : 0;
}

std::string status_text(const Snapshot& snapshot, const Snapshot* earlier, std::size_t most_lines) {
  const activity::Report& report = snapshot.activity;
  const std::array sections{workers_section(report, earlier), kernels_section(report.overview),
                            failures_section(report), values_section(snapshot.status)};
  std::string text = summary_text(report);
  auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  std::array<std::size_t, sections.size()> shown{};
  for (std::size_t index = 0; index < sections.size(); ++index) {
    shown[index] = std::min<std::size_t>(1, sections[index].rows.size() - 1);
    lines += sections[index].lines(shown[index]);
  }
  // The tables take turns at the lines that are left.
  for (bool grew = true; std::exchange(grew, false);) {
    for (std::size_t index = 0; index < sections.size(); ++index) {
      const Section& section = sections[index];
      if (shown[index] + 1 == section.rows.size()) continue;
      const std::size_t more = section.lines(shown[index] + 1) - section.lines(shown[index]);
      if (lines + more > most_lines) continue;
      lines += more;
      ++shown[index];
      grew = true;
    }
  }
  for (std::size_t index = 0; index < sections.size(); ++index) {
    text += sections[index].text(shown[index]);
  }
  return text;
}

}  // namespace kernelcast::cli
