// The batch script that runs one worker, and the options that it is submitted with.
#pragma once

#include "cli/slurm_folder.hpp"
#include "cli/slurm_options.hpp"

namespace kernelcast::cli::slurm {

struct Plan {
  std::uint32_t workers = 1;
  bool grows = false;  ///< Whether `workers` is only the limit.
  std::chrono::duration<double> idle_timeout{60};
  std::filesystem::path worker_program;
  std::vector<std::string> worker_options;
  SbatchOptions sbatch;
};

/// Its name in the cluster.
std::string worker_name_of(JobId job);

/// Writes the folder's script, and returns what to give sbatch with it. `time_limit` is what the
/// job is expected to get.
std::vector<std::string> prepare_submission(const Folder& folder, const Plan& plan,
                                            std::optional<std::chrono::seconds> time_limit);

}  // namespace kernelcast::cli::slurm
