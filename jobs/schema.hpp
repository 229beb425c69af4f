// The jobs file's tables and format version, and the settings that make it durable.
#pragma once

#include <filesystem>

#include "jobs/database.hpp"

namespace kernelcast::jobs {

/// Makes the file if need be. Throws an Error, and changes nothing, if it is damaged, of a later
/// format, or something else altogether.
Database open_jobs_file(const std::filesystem::path& path);

}  // namespace kernelcast::jobs
