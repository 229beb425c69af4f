// The commands, and what the command line asks of them. Each has a file of its own.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>
#include <kernelcast/types.hpp>

namespace kernelcast::cli {

enum class Exit : std::uint8_t {
  done = 0,
  failed = 1,  ///< A task or a compilation.
  wrong_use = 2,
  unreachable = 3,
};

struct SlurmRequest {
  std::optional<std::uint32_t> workers;
  std::optional<std::uint32_t> max_workers;
  std::optional<std::string> idle_timeout;
  std::vector<std::string> worker_options;
  std::vector<std::string> sbatch_options;  ///< What follows `--`, exactly as typed.
  bool foreground = false;
};

/// A parsed command line. Each command reads the members that it has flags for.
struct Request {
  std::optional<std::string> cluster_file;
  bool json = false;
  std::string kernel;
  std::vector<std::string> more_sources;
  KernelOptions kernel_options;
  std::vector<std::string> bindings;  ///< Each NAME=ARG.
  TaskOptions task_options;
  std::string table;
  std::vector<std::string> arguments;  ///< Each ARG or NAME=ARG, exactly as typed.
  bool detach = false;
  std::optional<std::string> output;
  std::optional<std::string> depfile;
  std::optional<std::string> name;
  std::string action;
  std::optional<std::string> job;
  std::optional<std::string> cache_dir;
  std::optional<std::string> max_size;
  bool watch = false;
  std::optional<std::string> seconds;  ///< How long `trace` records.
  SlurmRequest slurm;
};

Exit compile_command(const Request& request);
Exit run_command(const Request& request);
Exit map_command(const Request& request);
Exit jobs_command(const Request& request);
Exit publish_command(const Request& request);
Exit explain_command(const Request& request);
Exit cache_command(const Request& request);
Exit status_command(const Request& request);
Exit trace_command(const Request& request);
Exit doctor_command(const Request& request);
Exit slurm_command(const Request& request);
Exit stop_command(const Request& request);

}  // namespace kernelcast::cli
