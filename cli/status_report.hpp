// A cluster's status, for people and for programs.
#pragma once

#include <string>

#include <kernelcast/status.hpp>

namespace kernelcast::cli {

/// Aligned tables, in which no name can steer the terminal.
std::string status_text(const Status& status);
std::string status_json(const Status& status);

}  // namespace kernelcast::cli
