// What `kernelcast slurm` keeps beside a cluster file: the keeper's record, its lock, and logs.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/slurm_tools.hpp"
#include "support/files.hpp"

namespace kernelcast::cli::slurm {

struct FailedJob {
  JobId id = 0;
  std::string state;  ///< Empty if Slurm had forgotten the job.
  bool joined = false;
};

/// What the latest keeper tells `list`.
struct Record {
  std::string state = "running";  ///< Or "stopped", or "failed" if it gave up.
  std::string message;            ///< Why it ended, or its present trouble.
  std::string host;
  std::int64_t pid = 0;
  std::uint32_t workers = 0;
  bool grows = false;               ///< Whether `workers` is only the limit.
  std::vector<FailedJob> failures;  ///< The latest few, the oldest first.
};

/// All of it works between hosts that share the folder, as a site's login nodes do.
class Folder {
 public:
  /// Touches nothing.
  explicit Folder(const std::filesystem::path& cluster_file);

  [[nodiscard]] const std::filesystem::path& cluster_file() const { return cluster_file_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path script() const { return path_ / "job.sh"; }
  [[nodiscard]] std::filesystem::path keeper_log() const { return path_ / "keeper.log"; }
  [[nodiscard]] std::filesystem::path logs() const { return path_ / "logs"; }
  [[nodiscard]] std::filesystem::path log_of(JobId job) const;

  /// Makes the folder if need be. Empty if a keeper has the lock. A forked child shares it.
  [[nodiscard]] Descriptor lock() const;
  [[nodiscard]] bool is_locked() const;

  void request_stop() const;
  [[nodiscard]] bool stop_is_requested() const;
  void withdraw_stop() const;

  /// Empty if no keeper has run. Throws a FormatError.
  [[nodiscard]] std::optional<Record> read() const;
  void write(const Record& record) const;

  /// The last lines. Empty if there are none.
  [[nodiscard]] std::string end_of_log(JobId job) const;
  /// Says how the job ended, and quotes its log.
  [[nodiscard]] std::string describe(const FailedJob& job) const;
  /// Keeps those of `live` jobs, and of the latest others.
  void remove_old_logs(const std::set<JobId>& live) const;

 private:
  std::filesystem::path cluster_file_;
  std::filesystem::path path_;
};

}  // namespace kernelcast::cli::slurm
