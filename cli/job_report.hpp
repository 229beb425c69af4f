// Detached jobs as text and as JSON.
#pragma once

#include <span>
#include <string>

#include "job_format/requests.hpp"

namespace kernelcast::cli {

std::string jobs_text(std::span<const jobs::Summary> summaries);
std::string jobs_json(std::span<const jobs::Summary> summaries);

/// "job 3f9a1c0be257 is done: 1000 of 1000 rows ended, 2 failed".
std::string job_sentence(const jobs::Summary& summary);
/// The members of a job's object, without its braces.
std::string job_members(const jobs::Summary& summary);

}  // namespace kernelcast::cli
