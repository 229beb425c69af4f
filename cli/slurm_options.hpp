// The few of the user's sbatch options that bear on how workers are run.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernelcast::cli::slurm {

/// Reads SBATCH_ variables as well, as sbatch does. What it can't read it leaves to sbatch.
struct SbatchOptions {
  /// Throws an ArgumentError for those with which a job wouldn't be one worker on one node.
  explicit SbatchOptions(std::vector<std::string> typed);

  std::vector<std::string> words;
  std::optional<std::chrono::seconds> time_limit;
  /// How long before that limit the user's own --signal comes.
  std::optional<std::chrono::seconds> warning;
  bool signal_misses_worker = false;
  bool has_output = false;
};

/// In any of Slurm's forms, such as "90", "1:30:00" or "2-12". Empty for no limit.
std::optional<std::chrono::seconds> parse_time_limit(std::string_view text);

}  // namespace kernelcast::cli::slurm
