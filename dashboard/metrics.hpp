// A report in Prometheus's text format.
#pragma once

#include <string>

#include "wire/activity.hpp"

namespace kernelcast::dashboard {

/// Reads only the overview. Users' alerts depend on these names and labels, so they never change.
std::string metrics(const wire::activity::Report& report);

}  // namespace kernelcast::dashboard
