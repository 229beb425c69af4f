// What `kernelcast slurm list` prints.
#pragma once

#include "cli/slurm_folder.hpp"

namespace kernelcast::cli::slurm {

/// Asks Slurm, and needs neither the keeper nor the scheduler.
std::string list_report(const Folder& folder, bool json);

/// "4 workers" or "up to 4 workers".
std::string aim_of(const Record& record);

}  // namespace kernelcast::cli::slurm
