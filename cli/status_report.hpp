// A cluster's status, for people and for programs.
#pragma once

#include <limits>
#include <string>

#include <kernelcast/status.hpp>

#include "wire/activity.hpp"

namespace kernelcast::cli {

struct Snapshot {
  Status status;
  wire::activity::Report activity;
};

/// Tasks and rows are counted over this long.
constexpr double rate_window_s = 5;

struct Rates {
  double tasks_per_s = 0;
  double rows_per_s = 0;
};

/// `activity` has the samples of the window, and the last one before it.
Rates rates_of(const wire::activity::Report& activity);

/// The share of its slots' time that went to tasks: since `earlier` if that has it, and else since
/// it joined.
double load_of(const wire::activity::Worker& worker, const wire::activity::Report& activity,
               const Snapshot* earlier);

/// Aligned tables, in which no name can steer the terminal. They are cut short to fit `most_lines`,
/// as far as that can be done.
std::string status_text(const Snapshot& snapshot, const Snapshot* earlier = nullptr,
                        std::size_t most_lines = std::numeric_limits<std::size_t>::max());
/// On one line.
std::string status_json(const Snapshot& snapshot, const Snapshot* earlier = nullptr);

}  // namespace kernelcast::cli
