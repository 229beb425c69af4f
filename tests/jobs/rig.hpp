// A real cluster, and the real `kernelcast` program to give it jobs.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "../cli/desk.hpp"

namespace kernelcast::testing {

/// What a user does with jobs, on whichever cluster `cluster_file` names.
class JobDesk : public Desk {
 public:
  /// `words` follow `map`. Returns the job's ID, or throws.
  [[nodiscard]] std::string detach(std::vector<std::string> words) const;
  /// As `jobs --json` shows it.
  [[nodiscard]] nlohmann::json summary(const std::string& job) const;
  [[nodiscard]] std::int64_t rows_done(const std::string& job) const;
  /// A table whose one column, x, counts from 0.
  [[nodiscard]] std::string counting_table(int rows) const;

  /// Detaches a job that triples each x. Row `slow_row` waits for `open_gate`.
  [[nodiscard]] std::string detach_gated(int rows, int slow_row) const;
  void open_gate() const { write("gate", ""); }
  /// What such a job gives in the end.
  [[nodiscard]] static std::string tripled(int rows);
};

class JobRig : public JobDesk {
 public:
  JobRig() { cluster_file = cluster.file(); }

  [[nodiscard]] std::filesystem::path jobs_file() const {
    return cluster.file().parent_path() / "jobs.sqlite";
  }
  /// Ends the scheduler with this signal.
  ExitStatus end_scheduler(int signal);
  /// Runs statements on the jobs file.
  void execute(const std::string& sql) const;

  Cluster cluster;
};

}  // namespace kernelcast::testing
