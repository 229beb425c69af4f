#include "cli/slurm_tools.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include <fmt/core.h>
#include <unistd.h>

#include "cli/text.hpp"
#include "support/failure.hpp"
#include "support/process.hpp"

namespace kernelcast::cli::slurm {
namespace {

/// sbatch waits for as long as the controller's queue is full.
constexpr std::chrono::seconds tool_patience{60};

std::string content_of(const Descriptor& file) {
  ::lseek(file.get(), 0, SEEK_SET);
  std::string text(text_of(read_all(file.get(), "a Slurm command's output").span()));
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

Process start(const Command& command) {
  try {
    return Process(command);
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}. Run this on a host that has Slurm's commands in its PATH", error.what()));
  }
}

/// Returns its standard output.
std::string run(const std::string& tool, std::vector<std::string> arguments) {
  const Descriptor output = memory_file("output");
  const Descriptor errors = memory_file("errors");
  // Apart, since a Ctrl-C could otherwise end sbatch between its submitting and its saying so.
  Process process =
      start({.program = tool,
             .arguments = std::move(arguments),
             .descriptors = {{STDOUT_FILENO, output.get()}, {STDERR_FILENO, errors.get()}},
             .own_process_group = true});
  const auto status = process.wait_for(tool_patience);
  if (status && status->ok()) return content_of(output);
  const std::string words = content_of(errors);
  throw Error(fmt::format("{} {}{}{}", tool,
                          status ? "failed with " + status->describe()
                                 : fmt::format("didn't end within {} s", tool_patience.count()),
                          words.empty() ? "" : ":\n", words));
}

bool is_in_the_way(std::string_view name, bool in_job) {
  constexpr std::array<std::string_view, 4> kept{"SLURM_CONF", "SLURM_CONF_SERVER",
                                                 "SLURM_CLUSTERS", "SLURM_JWT"};
  if (name.starts_with("SQUEUE_") || name.starts_with("SCANCEL_")) return true;
  return in_job && name.starts_with("SLURM_") && std::ranges::count(kept, name) == 0;
}

/// The reason comes last, as it is free text.
constexpr std::string_view job_format = "%A|%T|%C|%M|%l|%N|%r";

std::optional<Job> read_job(const std::string& line) {
  std::istringstream fields(line);
  Job job;
  (fields >> job.id).ignore();
  std::getline(fields, job.state, '|');
  (fields >> job.cpus).ignore();
  for (std::string* text : {&job.time, &job.time_limit, &job.node})
    std::getline(fields, *text, '|');
  if (!fields) return std::nullopt;
  std::getline(fields, job.reason);
  if (job.reason == "None") job.reason.clear();
  return job;
}

}  // namespace

bool Job::ended() const {
  constexpr std::array<std::string_view, 10> endings{
      "BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
      "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  return std::ranges::count(endings, state) > 0;
}

void clean_environment() {
  const bool in_job = std::getenv("SLURM_JOB_ID") != nullptr;
  std::vector<std::string> names;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text(*entry);
    const std::string_view name = text.substr(0, text.find('='));
    if (is_in_the_way(name, in_job)) names.emplace_back(name);
  }
  for (const std::string& name : names) ::unsetenv(name.c_str());
}

void check_options(const std::filesystem::path& script, std::vector<std::string> options) {
  // Only sbatch knows which options take a value. It prints its version if it gets that far.
  options.insert(options.begin(), "--test-only");
  options.insert(options.end(), {"--version", script.string()});
  if (run("sbatch", std::move(options)).empty()) {
    throw ArgumentError(
        "after `--`, either the last option lacks its value or a script is named; give only "
        "sbatch's options there");
  }
}

JobId submit(const std::filesystem::path& script, std::vector<std::string> options) {
  options.insert(options.end(), {"--parsable", script.string()});
  const std::string output = run("sbatch", std::move(options));
  // The last line is "ID" or "ID;CLUSTER". A site's wrapper may print others before it.
  if (JobId id = 0; std::istringstream(output.substr(output.rfind('\n') + 1)) >> id) return id;
  throw Error(fmt::format("sbatch gave no job's ID, but {}", in_quotes(output)));
}

void test_submission(const std::filesystem::path& script, std::vector<std::string> options) {
  options.insert(options.end(), {"--test-only", script.string()});
  run("sbatch", std::move(options));
}

std::vector<Job> jobs_of(const std::filesystem::path& script) {
  std::istringstream lines(
      run("squeue", {fmt::format("--user={}", ::getuid()), "--all", "--noheader", "--states=all",
                     "--sort=i", fmt::format("--format={}|%o", job_format)}));
  const std::string mark = "|" + script.string();
  std::vector<Job> jobs;
  for (std::string line; std::getline(lines, line);) {
    if (!line.ends_with(mark)) continue;
    const auto job = read_job(line.substr(0, line.size() - mark.size()));
    if (!job) throw Error(fmt::format("can't read squeue's line {}", in_quotes(line)));
    jobs.push_back(*job);
  }
  return jobs;
}

std::vector<JobId> cancel_jobs_of(const std::filesystem::path& script, Which which) {
  std::vector<std::string> arguments{"--quiet"};
  if (which == Which::pending) arguments.emplace_back("--state=PENDING");
  std::vector<JobId> ids;
  for (const Job& job : jobs_of(script)) {
    if (job.ended() || job.state == "COMPLETING") continue;
    if (which == Which::pending && job.state != "PENDING") continue;
    ids.push_back(job.id);
    arguments.push_back(std::to_string(job.id));
  }
  if (!ids.empty()) run("scancel", std::move(arguments));
  return ids;
}

}  // namespace kernelcast::cli::slurm
