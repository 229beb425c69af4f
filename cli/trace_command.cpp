// `kernelcast trace`: what each slot ran and when, for Perfetto.
#include <algorithm>
#include <atomic>
#include <csignal>
#include <thread>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/activity.hpp"
#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/text.hpp"
#include "cli/trace.hpp"
#include "wire/timeouts.hpp"

namespace kernelcast::cli {
namespace {

namespace activity = wire::activity;

/// The scheduler's memory then lasts at up to 400,000 spans a second.
constexpr wire::Seconds poll_interval{0.25};

// NOLINTNEXTLINE(*-avoid-non-const-global-variables): a signal's handler can reach nothing else.
std::atomic<bool> interrupted = false;

/// A second one ends the program as usual.
void catch_one_interruption() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

/// Adds all that the scheduler has from the query's cursors on, and moves those.
void catch_up(detail::Session& session, activity::Query& query, Trace& trace) {
  for (bool more = true; more && trace.room() > 0;) {
    query.most_spans =
        static_cast<std::uint32_t>(std::min<std::size_t>(query.most_spans, trace.room()));
    const activity::Report report = ask_activity(session, query);
    trace.add(report);
    query.samples_from = report.samples.next;
    query.spans_from = report.timeline.ended.next;
    more = report.timeline.ended.more;
  }
}

void record(detail::Session& session, wire::Seconds length, Trace& trace) {
  activity::Query query{
      .samples_from = activity::from_now, .spans_from = activity::from_now, .most_kernels = 0};
  catch_up(session, query, trace);
  catch_one_interruption();
  say(fmt::format("recording for {:g} s; Ctrl-C ends it sooner", length.count()));
  const auto end = Clock::now() + length;
  for (bool is_last = false; !is_last && trace.room() > 0;) {
    std::this_thread::sleep_for(std::min<wire::Seconds>(poll_interval, end - Clock::now()));
    is_last = interrupted || Clock::now() >= end;
    catch_up(session, query, trace);
  }
}

void tell_about(const Trace& trace, bool was_recorded) {
  std::uint64_t tasks = 0;
  std::uint64_t merged = 0;
  for (const activity::Span& span : trace.ended) {
    tasks += span.tasks;
    merged += span.tasks > 1 ? span.tasks : 0;
  }
  say(fmt::format(
      "the trace has {} on {}{}; https://ui.perfetto.dev opens it", counted(tasks, "task"),
      counted(trace.workers.size(), "worker"),
      trace.running.empty() ? "" : fmt::format(", and {} still running", trace.running.size())));
  if (merged > 0) say(fmt::format("{} of them took under 1 ms each, and share spans", merged));
  if (trace.dropped > 0) {
    say(fmt::format("{} had been dropped by the scheduler, which keeps only the latest{}",
                    counted(trace.dropped, "span"),
                    was_recorded ? "" : "; --seconds records a longer run as it goes"));
  }
  if (trace.room() == 0) say(fmt::format("it ends at its limit of {} spans", Trace::most_spans));
}

}  // namespace

Exit trace_command(const Request& request) {
  std::optional<wire::Seconds> length;
  if (request.seconds) length = wire::parse_timeout(*request.seconds, "--seconds");
  std::optional<OutputFile> file;
  if (request.output) file.emplace(*request.output);
  if (!file && ::isatty(STDOUT_FILENO) != 0) {
    throw ArgumentError("a trace is too long for a terminal: name a file, as in -o trace.json");
  }
  // A scheduler that has restarted has nothing to add to its predecessor's records.
  const auto session = detail::Session::connect(
      required_cluster_file(request), detail::wait_plainly, {.reconnect_timeout = wire::Seconds()});

  Trace trace;
  Exit exit = Exit::done;
  try {
    activity::Query all{.samples_from = 0, .spans_from = 0, .most_kernels = 0};
    length ? record(*session, *length, trace) : catch_up(*session, all, trace);
  } catch (const ClusterError& error) {
    // The rest tells how to wait longer, which this command never does.
    std::string reason = error.what();
    reason = reason.substr(0, reason.find(", and it wasn't back"));
    if (trace.samples.empty()) throw ClusterError(reason);
    say("the trace ends early: " + reason);
    exit = Exit::unreachable;
  }
  const std::string json = chrome_json(trace);
  file ? file->write(json) : print(json);
  tell_about(trace, length.has_value());
  return exit;
}

}  // namespace kernelcast::cli
