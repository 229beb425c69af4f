#include "cli/flags.hpp"

#include <cmath>

#include <CLI/CLI.hpp>

#include <kernelcast/error.hpp>

#include "cli/numbers.hpp"

namespace kernelcast::cli {
namespace {

std::string check_not_empty(const std::string& text) { return text.empty() ? "it is empty" : ""; }

/// Reads a flag's number as an ARG's is read.
template <class T>
T number_of(const char* flag, const std::string& text, Kind kind) {
  T number{};
  try {
    read_number(text, kind, reinterpret_cast<std::byte*>(&number));
  } catch (const ArgumentError& error) {
    throw CLI::ValidationError(flag, error.what());
  }
  return number;
}

template <class T>
void add_repeated(CLI::App& app, const char* flag, const char* value, const char* help,
                  std::vector<T>& values) {
  app.add_option(flag)
      ->description(help)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&values](const std::string& text) { values.emplace_back(text); })
      ->type_name(value);
}

}  // namespace

void add_cache_dir(CLI::App& app, Request& request) {
  app.add_option("--cache-dir", request.cache_dir,
                 "Else KERNELCAST_CACHE_DIR, or under XDG_CACHE_HOME")
      ->check(check_not_empty)
      ->type_name("DIR");
}

void add_common_flags(CLI::App& app, Request& request) {
  app.add_option("--cluster", request.cluster_file,
                 "The scheduler's cluster.json; else KERNELCAST_CLUSTER")
      ->check(check_not_empty)
      ->type_name("FILE");
  app.add_flag("--json", request.json, "Print JSON");
}

void add_kernel(CLI::App& app, Request& request) {
  KernelOptions& options = request.kernel_options;
  app.add_option("KERNEL", request.kernel,
                 "A C, C++ or LLVM IR file, a .kernel file, an ID or a published name")
      ->required()
      ->type_name("");
  app.add_option("--entry", options.entry, "The function to call, if the file has several")
      ->type_name("NAME");
  app.add_option("--shapes", options.shapes, "The pointers' lengths, such as 'x[n] out y[n-1]'");
  app.add_option("--setup", options.setup, "The function that builds its state, once in each slot")
      ->type_name("NAME");
  add_repeated(app, "--source", "FILE", "Another source file of the same kernel",
               request.more_sources);
  add_repeated(app, "-D", "NAME[=VALUE]", "Define a macro", options.defines);
  add_repeated(app, "-I", "DIR", "Also look for headers in this folder", options.include_dirs);
  add_repeated(app, "-l", "LIBRARY", "A shared library on the workers: a name or an absolute path",
               options.libraries);
  app.add_flag("--fast-math", options.fast_math, "Allow reordered floating point and vector maths");
  app.add_flag("--openmp", options.openmp, "Honour OpenMP's pragmas; see --threads");
  app.add_flag("--debug", options.debug, "Have a crash's report give the file and line");
  app.add_option("--min-cpu", options.min_cpu,
                 "The level that the source may assume, such as x86-64-v3")
      ->type_name("LEVEL");
  add_repeated(app, "--bind", "NAME=ARG",
               "Compile an argument in; for a function pointer, a KERNEL", request.bindings);
}

void add_output(CLI::App& app, Request& request, const char* help) {
  app.add_option("-o", request.output, help)->check(check_not_empty)->type_name("OUT");
}

void add_task_flags(CLI::App& app, Request& request) {
  TaskOptions& options = request.task_options;
  const auto add_flag = [&](const char* flag, const char* value, const char* help, auto store) {
    app.add_option_function<std::string>(flag, store, help)->type_name(value);
  };
  add_output(app, request, "Write the result to this .npy, .csv or .json file");
  add_flag("--timeout", "SECONDS", "Stop a call that runs for longer", [&](const auto& text) {
    const auto seconds = number_of<double>("--timeout", text, Kind::float64);
    if (!(seconds > 0)) throw CLI::ValidationError("--timeout", "it must be more than 0");
    if (std::isfinite(seconds)) options.timeout.emplace(seconds);
  });
  add_flag("--retries", "N", "Try a call that crashes up to N more times", [&](const auto& text) {
    options.retries = number_of<std::int32_t>("--retries", text, Kind::int32);
    if (*options.retries < 0) throw CLI::ValidationError("--retries", "it can't be negative");
  });
  add_flag("--threads", "N", "Slots for each call, for OpenMP and BLAS; the default is 1",
           [&](const auto& text) {
             options.threads = number_of<std::int32_t>("--threads", text, Kind::int32);
             if (*options.threads < 1)
               throw CLI::ValidationError("--threads", "it must be 1 or more");
           });
  add_flag("--priority", "N", "Higher starts sooner; the default is 0", [&](const auto& text) {
    options.priority = number_of<std::int32_t>("--priority", text, Kind::int32);
  });
  app.add_flag_callback(
      "--memoize", [&] { options.memoize = true; },
      "Keep each result, and give it again for the same call without running");
}

void add_slurm_flags(CLI::App& app, SlurmRequest& request) {
  const auto add_count = [&](const char* flag, std::optional<std::uint32_t>& count,
                             const char* help) {
    const auto store = [flag, &count](const std::string& text) {
      count = number_of<std::uint32_t>(flag, text, Kind::uint32);
    };
    return app.add_option_function<std::string>(flag, store, help)->type_name("N");
  };
  add_count("--workers", request.workers, "Keep this many running");
  add_count("--max-workers", request.max_workers,
            "Grow with the queue up to this many, and shrink when idle")
      ->excludes("--workers");
  app.add_option("--idle-timeout", request.idle_timeout,
                 "With --max-workers, how long a worker stays without a task")
      ->type_name("SECONDS");
  add_repeated(app, "--worker-option", "OPTION",
               "A word for kernelcast-worker, such as --memory=8G; may be repeated",
               request.worker_options);
  app.add_flag("--foreground", request.foreground,
               "Keep the jobs from this process, and not from one in the background");
}

}  // namespace kernelcast::cli
