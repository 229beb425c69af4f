// `kernelcast jobs fetch`: a detached job's results, written as `map` writes them.
#pragma once

#include <string>

#include "cli/job_service.hpp"
#include "cli/map_output.hpp"

namespace kernelcast::cli {

Definition fetch_definition(const JobService& service, const std::string& job);

/// Rows that haven't ended say so in their `error`. Throws the failure of a job that has no rows to
/// show for itself.
Exit fetch_job(const JobService& service, const std::string& job, const MapOutput& output);

}  // namespace kernelcast::cli
