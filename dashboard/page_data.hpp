// A report as the JSON that the page polls for.
#pragma once

#include <string>

#include "wire/activity.hpp"

namespace kernelcast::dashboard {

/// Only the page of the same program reads it, so its form is free to change.
std::string page_data(const wire::activity::Report& report);

}  // namespace kernelcast::dashboard
