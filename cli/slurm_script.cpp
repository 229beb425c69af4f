#include "cli/slurm_script.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "cli/text.hpp"

namespace kernelcast::cli::slurm {
namespace {

using std::chrono::seconds;

constexpr std::string_view name_prefix = "slurm-";
constexpr seconds longest_warning{120};
/// The end of the warning is kept for moving large values.
constexpr seconds longest_hand_over{60};

/// Defaults are #SBATCH lines, since the user's options and SBATCH_ variables both beat those.
/// The worker takes the shell's place, which is the one process that "B:" signals.
constexpr std::string_view script_form = R"sh(#!/bin/sh
#SBATCH --job-name=kernelcast
#SBATCH --nodes=1
#SBATCH --no-requeue
#SBATCH --signal=B:USR1@{warning_s}
# Written by `kernelcast slurm start` before each submission.
trap '' USR1

log={logs}/$SLURM_JOB_ID.log
if [ ! -f /proc/$$/fd/2 ]; then
  exec >>"$log" 2>&1
elif [ ! "$log" -ef /proc/$$/fd/2 ]; then
  ln -sf "$(readlink /proc/$$/fd/2)" "$log"
fi

if [ "${{SLURM_JOB_NUM_NODES:-1}}" -gt 1 ]; then
  echo "this job has $SLURM_JOB_NUM_NODES nodes, and a worker uses one: ask for more workers" >&2
  exit 2
fi
# The one worker has the CPUs of all the job's tasks.
if [ -n "$SLURM_CPUS_PER_TASK" ]; then
  SLURM_CPUS_PER_TASK=$((SLURM_CPUS_PER_TASK * ${{SLURM_NTASKS:-${{SLURM_NTASKS_PER_NODE:-1}}}}))
fi

exec {worker} --name "{name_prefix}$SLURM_JOB_ID"{flags}
)sh";

std::string worker_flags(const Folder& folder, const Plan& plan, seconds warning) {
  const seconds hand_over_after = warning - std::min(warning / 2, longest_hand_over);
  std::vector<std::string> flags{"--cluster=" + folder.cluster_file().string(),
                                 fmt::format("--hand-over-after={}", hand_over_after.count())};
  if (plan.grows) flags.push_back(fmt::format("--idle-timeout={}", plan.idle_timeout.count()));
  flags.insert(flags.end(), plan.worker_options.begin(), plan.worker_options.end());
  std::string text;
  for (const std::string& flag : flags) text += " \\\n  " + shell_word(flag);
  return text;
}

/// Slurm has no way to write a backslash in it, so the script then opens the log itself.
std::string output_pattern(const Folder& folder) {
  const std::string logs = folder.logs().string();
  if (logs.find('\\') != std::string::npos) return "/dev/null";
  std::string pattern;
  for (const char character : logs) pattern.append(character == '%' ? 2 : 1, character);
  return pattern + "/%j.log";
}

}  // namespace

std::string worker_name_of(JobId job) { return fmt::format("{}{}", name_prefix, job); }

std::vector<std::string> prepare_submission(const Folder& folder, const Plan& plan,
                                            std::optional<seconds> time_limit) {
  // A warning as long as the limit would come at once, and the worker would do nothing.
  const seconds warning = plan.sbatch.warning.value_or(
      time_limit ? std::min(*time_limit / 4, longest_warning) : longest_warning);
  const std::string script = fmt::format(
      script_form, fmt::arg("warning_s", warning.count()),
      fmt::arg("logs", shell_word(folder.logs().string())),
      fmt::arg("worker", shell_word(plan.worker_program.string())),
      fmt::arg("name_prefix", name_prefix), fmt::arg("flags", worker_flags(folder, plan, warning)));
  replace_file(folder.script(), bytes_of(script), 0600);

  std::vector<std::string> options = plan.sbatch.words;
  if (!plan.sbatch.has_output)
    options.insert(options.begin(), "--output=" + output_pattern(folder));
  return options;
}

}  // namespace kernelcast::cli::slurm
