// Runs sbatch, squeue and scancel. Each call throws an Error with the tool's own words.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace kernelcast::cli::slurm {

using JobId = std::uint64_t;

/// As squeue tells it.
struct Job {
  JobId id = 0;
  std::string state;  ///< Such as PENDING or RUNNING.
  std::uint32_t cpus = 0;
  std::string time;
  std::string time_limit;
  std::string node;
  std::string reason;  ///< Empty if there is none.

  [[nodiscard]] bool ended() const;
};

/// Removes the variables that would narrow what the tools see, and those of a job that this process
/// is itself in. Call it before any thread starts.
void clean_environment();

/// Throws an Error unless sbatch reads all of them as options. It would else submit a file that one
/// of them names, or take the next word for the last one's value. Submits nothing.
void check_options(const std::filesystem::path& script, std::vector<std::string> options);
JobId submit(const std::filesystem::path& script, std::vector<std::string> options);
/// Submits nothing.
void test_submission(const std::filesystem::path& script, std::vector<std::string> options);

/// The user's jobs that were submitted from `script`, whatever their names, and whoever remembers
/// their IDs. Those that have ended are among them for as long as Slurm keeps them.
std::vector<Job> jobs_of(const std::filesystem::path& script);

enum class Which : std::uint8_t { pending, all };
/// Returns the jobs that it cancelled.
std::vector<JobId> cancel_jobs_of(const std::filesystem::path& script, Which which);

}  // namespace kernelcast::cli::slurm
