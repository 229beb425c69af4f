// Keeps a cluster's Slurm jobs: connects the fleet's decisions to Slurm, the scheduler and signals.
#pragma once

#include <functional>

#include "cli/slurm_fleet.hpp"

namespace kernelcast::cli::slurm {

/// For the holder of the folder's lock. It has no thread between calls, so the process may fork.
class Keeper {
 public:
  Keeper(const Folder& folder, const Plan& plan);

  /// Submits the first jobs, and returns them. Throws if the cluster or Slurm can't be reached, or
  /// if sbatch refuses the options.
  std::vector<JobId> begin();
  /// Until it is stopped or the cluster ends. False if it gave up instead, as jobs kept failing.
  /// From `on_ready` on, it has its record, heeds signals, and outlasts a scheduler's restart.
  bool keep(const std::function<void()>& on_ready);

  [[nodiscard]] const Record& record() const { return record_; }

 private:
  /// Throws a ClusterError when the cluster has ended.
  void watch(const std::function<void()>& on_ready);
  void tend();
  void ask_slurm();
  JobId submit_one();
  void note(const std::string& trouble);
  void end(const std::string& state, const std::string& message, std::optional<Which> to_cancel);
  void save() const;

  const Folder& folder_;
  const Plan& plan_;
  Fleet fleet_;
  Record record_;
};

}  // namespace kernelcast::cli::slurm
