#include "cli/job_report.hpp"

#include <fmt/core.h>

#include "cli/aligned.hpp"
#include "cli/json_list.hpp"
#include "cli/json_writer.hpp"
#include "cli/text.hpp"
#include "kernel_registry/cache_limit.hpp"

namespace kernelcast::cli {
namespace {

const char* name_of(jobs::State state) {
  switch (state) {
    case jobs::State::queued:
      return "queued";
    case jobs::State::done:
      return "done";
    case jobs::State::failed:
      return "failed";
    case jobs::State::cancelled:
      return "cancelled";
    default:
      return "running";
  }
}

std::string to_the_minute(std::int64_t since_1970_s) {
  const std::string time = local_time(since_1970_s);
  return time.substr(0, time.rfind(':'));
}

const std::string& problem_of(const jobs::Summary& summary) {
  return summary.failure ? summary.failure->message : summary.trouble;
}

}  // namespace

std::string jobs_text(std::span<const jobs::Summary> summaries) {
  using std::to_string;
  if (summaries.empty()) return "No jobs\n";
  Rows rows{{"JOB", "STATE", "KERNEL", "TABLE", "SUBMITTED", "ROWS", "DONE", "FAILED", "SIZE"}};
  std::string notes;
  for (const jobs::Summary& summary : summaries) {
    const jobs::Header& header = summary.header;
    rows.push_back({printable(summary.job), name_of(summary.state), printable(header.kernel_name),
                    printable(header.table_name), to_the_minute(summary.submitted_s),
                    to_string(header.rows), to_string(summary.rows_done),
                    to_string(summary.rows_failed),
                    describe_size(static_cast<std::uint64_t>(summary.size_bytes))});
    const std::string& problem = problem_of(summary);
    if (problem.empty()) continue;
    notes +=
        printable(fmt::format("{} {}: {}", summary.job, summary.failure ? "failed" : "is held up",
                              problem.substr(0, problem.find('\n')))) +
        '\n';
  }
  return aligned(rows, 5) + (notes.empty() ? "" : '\n' + notes);
}

std::string jobs_json(std::span<const jobs::Summary> summaries) {
  const auto object = [](const jobs::Summary& summary) { return '{' + job_members(summary) + '}'; };
  return fmt::format("{{\"jobs\": {}}}\n", json_list(summaries, object));
}

std::string job_sentence(const jobs::Summary& summary) {
  return fmt::format("job {} {} {}: {} of {} ended, {} failed", printable(summary.job),
                     summary.state == jobs::State::failed ? "has" : "is", name_of(summary.state),
                     summary.rows_done,
                     counted(static_cast<std::size_t>(summary.header.rows), "row"),
                     summary.rows_failed);
}

std::string job_members(const jobs::Summary& summary) {
  const jobs::Header& header = summary.header;
  const std::string& problem = problem_of(summary);
  return fmt::format(
      R"("job": {}, "state": "{}", "kernel": {}, "name": {}, "table": {}, "submitted": {}, )"
      R"("rows": {}, "done": {}, "failed": {}, "size_bytes": {}, "error": {})",
      json_string(summary.job), name_of(summary.state), json_string(header.kernel_id),
      json_string(header.kernel_name), json_string(header.table_name), summary.submitted_s,
      header.rows, summary.rows_done, summary.rows_failed, summary.size_bytes,
      problem.empty() ? "null" : json_string(problem));
}

}  // namespace kernelcast::cli
