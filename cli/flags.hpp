// The flags that several commands share. Parsing fills in the request, which outlives the app.
#pragma once

#include "cli/commands.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace kernelcast::cli {

/// --cluster and --json.
void add_common_flags(CLI::App& app, Request& request);
/// KERNEL, and all that says how to compile and bind it.
void add_kernel(CLI::App& app, Request& request);
/// -o for results, and the options of a task.
void add_task_flags(CLI::App& app, Request& request);
void add_output(CLI::App& app, Request& request, const char* help);
void add_cache_dir(CLI::App& app, Request& request);
void add_slurm_flags(CLI::App& app, SlurmRequest& request);

}  // namespace kernelcast::cli
