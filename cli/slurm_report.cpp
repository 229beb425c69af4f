#include "cli/slurm_report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/aligned.hpp"
#include "cli/json_list.hpp"
#include "cli/slurm_script.hpp"
#include "cli/text.hpp"

namespace kernelcast::cli::slurm {
namespace {

struct Listing {
  std::optional<Record> keeper;
  std::vector<Job> jobs;
  std::vector<FailedJob> failures;
};

Listing listing_of(const Folder& folder) {
  // In this order, since a keeper writes its last record before it lets go of the lock.
  const bool is_kept = folder.is_locked();
  Listing listing{folder.read(), jobs_of(folder.script())};
  std::erase_if(listing.jobs, [](const Job& job) { return job.ended(); });
  if (!listing.keeper) return listing;
  listing.failures = listing.keeper->failures;
  if (listing.keeper->state == "running" && !is_kept) {
    listing.keeper->state = "lost";
    listing.keeper->message =
        "its process is gone. `kernelcast slurm start` takes over its jobs, and `kernelcast slurm "
        "stop` cancels them";
  }
  return listing;
}

std::string keeper_line(const std::optional<Record>& keeper) {
  if (!keeper) return "keeper: none has been started\n";
  if (keeper->state != "running") {
    return fmt::format("keeper: {}: {}\n", keeper->state, keeper->message);
  }
  return fmt::format(
      "keeper: running as process {} on {}, for {}\n{}", keeper->pid, keeper->host, aim_of(*keeper),
      keeper->message.empty() ? "" : fmt::format("It will try again, since {}\n", keeper->message));
}

std::string as_text(const Folder& folder, const Listing& listing) {
  Rows rows{{"JOB", "STATE", "NODE OR REASON", "WORKER", "CPUS", "TIME", "LIMIT"}};
  for (const Job& job : listing.jobs) {
    rows.push_back({std::to_string(job.id), job.state,
                    job.node.empty() ? "(" + job.reason + ")" : job.node, worker_name_of(job.id),
                    std::to_string(job.cpus), job.time, job.time_limit});
    if (job.node.empty() && job.reason.empty()) rows.back()[2].clear();
  }
  std::string text = keeper_line(listing.keeper) + "\n";
  text += listing.jobs.empty() ? "no jobs\n" : aligned(rows, 4);
  for (const FailedJob& job : listing.failures) text += "\n" + folder.describe(job) + "\n";
  return printable(text, "\n\t");
}

std::string json_of(const std::optional<Record>& keeper) {
  if (!keeper) return "null";
  return fmt::format(R"({{"state": {}, "message": {}, "host": {}, "pid": {}, "{}": {}}})",
                     json_string(keeper->state), json_string(keeper->message),
                     json_string(keeper->host), keeper->pid,
                     keeper->grows ? "max_workers" : "workers", keeper->workers);
}

std::string as_json(const Folder& folder, const Listing& listing) {
  const auto job_json = [&](const Job& job) {
    return fmt::format(
        R"({{"id": {}, "state": {}, "node": {}, "reason": {}, "worker": {}, "cpus": {}, )"
        R"("time": {}, "time_limit": {}, "log": {}}})",
        job.id, json_string(job.state), json_string(job.node), json_string(job.reason),
        json_string(worker_name_of(job.id)), job.cpus, json_string(job.time),
        json_string(job.time_limit), json_string(folder.log_of(job.id).string()));
  };
  const auto failure_json = [&](const FailedJob& job) {
    return fmt::format(R"({{"id": {}, "state": {}, "joined": {}, "log": {}, "log_end": {}}})",
                       job.id, json_string(job.state), job.joined,
                       json_string(folder.log_of(job.id).string()),
                       json_string(folder.end_of_log(job.id)));
  };
  return fmt::format("{{\"keeper\": {}, \"jobs\": {}, \"failures\": {}}}\n",
                     json_of(listing.keeper), json_list(listing.jobs, job_json),
                     json_list(listing.failures, failure_json));
}

}  // namespace

std::string list_report(const Folder& folder, bool json) {
  const Listing listing = listing_of(folder);
  return json ? as_json(folder, listing) : as_text(folder, listing);
}

std::string aim_of(const Record& record) {
  return (record.grows ? "up to " : "") + counted(record.workers, "worker");
}

}  // namespace kernelcast::cli::slurm
