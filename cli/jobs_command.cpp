// `kernelcast jobs`: lists detached maps, or waits for, fetches, cancels or deletes one.
#include <thread>

#include <fmt/core.h>

#include "cli/cluster.hpp"
#include "cli/commands.hpp"
#include "cli/job_fetch.hpp"
#include "cli/job_report.hpp"
#include "cli/progress.hpp"

namespace kernelcast::cli {
namespace {

using namespace std::chrono_literals;

void check_use(const Request& request, const std::string& action) {
  if (action != "list" && !request.job) {
    throw ArgumentError(fmt::format("`jobs {}` needs a JOB; `kernelcast jobs` lists them", action));
  }
  if (request.output && action != "wait" && action != "fetch") {
    throw ArgumentError("-o is for `jobs wait` and `jobs fetch`");
  }
}

void show(const Request& request, const jobs::Summary& summary) {
  print(request.json ? fmt::format("{{{}}}\n", job_members(summary))
                     : job_sentence(summary) + '\n');
}

/// Why a job makes no progress, if it is not simply that its rows are slow.
std::string hindrance_of(const JobService& service, const jobs::Summary& summary) {
  if (!summary.trouble.empty()) return summary.trouble;
  if (summary.state == jobs::State::queued) {
    return fmt::format("{} earlier jobs are running", jobs::max_running_jobs);
  }
  const auto kernel = Digest::from_hex(summary.header.kernel_id);
  const auto delays = service.session().explain(kernel.value_or(Digest{})).delays;
  return delays.empty() ? "" : delays.front().reason;
}

jobs::Summary wait_for(const JobService& service, jobs::Summary summary) {
  constexpr auto patience = 3s;
  ProgressBar bar(summary.header.rows, summary.rows_done);
  std::string said;
  Time next_question = Clock::now() + patience;
  for (auto pause = 5ms; !summary.ended(); pause = std::min(pause * 3 / 2, 200ms)) {
    if (!summary.trouble.empty() || Clock::now() >= next_question) {
      next_question = Clock::now() + patience;
      const std::string hindrance = hindrance_of(service, summary);
      if (!hindrance.empty() && std::exchange(said, hindrance) != hindrance) {
        bar.wipe();
        say(fmt::format("job {} is held up: {}", summary.job, hindrance));
      }
    }
    bar.update(summary.rows_done);
    std::this_thread::sleep_for(pause);
    const jobs::Summary before = std::exchange(summary, service.summary(summary.job));
    if (summary.rows_done > before.rows_done) next_question = Clock::now() + patience;
  }
  return summary;
}

Exit wait_command(const Request& request, const JobService& service, const MapOutput& output) {
  const std::string& job = *request.job;
  if (output.writes(Format::npy)) {
    output.check_fits(results_of(fetch_definition(service, job).signature));
  }
  const jobs::Summary summary = wait_for(service, service.summary(job));
  if (request.output) return fetch_job(service, job, output);
  show(request, summary);
  if (summary.failure) throw_failure(*summary.failure);
  return summary.state == jobs::State::done && summary.rows_failed == 0 ? Exit::done : Exit::failed;
}

}  // namespace

Exit jobs_command(const Request& request) {
  const std::string action = request.action.empty() ? "list" : request.action;
  check_use(request, action);
  const MapOutput output(request);
  const auto session = connect(request);
  const JobService service(*session);
  if (action == "wait") return wait_command(request, service, output);
  if (action == "fetch") return fetch_job(service, *request.job, output);
  if (action == "list") {
    const std::vector<jobs::Summary> summaries = service.ask(jobs::List{request.job}).jobs;
    print(request.json ? jobs_json(summaries) : jobs_text(summaries));
  } else if (action == "cancel") {
    show(request, service.ask(jobs::Cancel{*request.job}).jobs.at(0));
  } else {
    // A deletion can't tell a wrong ID from its own repeat.
    const std::string job = service.summary(*request.job).job;
    service.ask(jobs::Delete{job});
    if (request.json) print(fmt::format("{{\"job\": \"{}\", \"deleted\": true}}\n", job));
  }
  return Exit::done;
}

}  // namespace kernelcast::cli
