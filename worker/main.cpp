// The command line of kernelcast-worker.
#include <CLI/CLI.hpp>
#include <unistd.h>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/native_cache.hpp"
#include "support/host.hpp"
#include "support/log.hpp"
#include "support/log_flags.hpp"
#include "support/programs.hpp"
#include "wire/limits.hpp"
#include "worker/resources.hpp"
#include "worker/shell.hpp"

namespace kernelcast::worker {
namespace {

std::uint64_t memory_limit_bytes(const std::optional<std::string>& given) {
  if (!given) return available_memory_bytes() / 2;
  const std::uint64_t bytes = parse_size(*given, "--memory");
  if (bytes < wire::mebibyte) {
    throw ArgumentError(fmt::format(
        "--memory is {}, but must be at least 1M; give a size with its unit, such as 8G", *given));
  }
  return bytes;
}

/// Now, and not hours later when the first value spills.
void check_spill_dir(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (!error && ::access(folder.c_str(), W_OK | X_OK) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw ArgumentError(
        fmt::format("can't write to --spill-dir {}: {}", folder.string(), error.message()));
  }
}

void add_value_flags(CLI::App& app, Options& options, std::optional<std::string>& memory) {
  app.add_option("--memory", memory,
                 "Memory for large values, such as 8G; the rest spill to disk. Default: half of "
                 "what is available")
      ->type_name("SIZE");
  app.add_option("--spill-dir", options.spill_dir,
                 "Where they spill. Default: under the cache folder")
      ->type_name("DIR");
  app.add_option("--listen", options.listen,
                 "Where other hosts fetch large values, or 'none'. Default: a free port on the "
                 "address that reaches the scheduler")
      ->type_name("HOST:PORT");
}

/// As they were typed.
struct Timeouts {
  void add_flags(CLI::App& app) {
    app.add_option("--reconnect-timeout", reconnect,
                   "How long to wait for a lost scheduler to come back. Default: "
                   "KERNELCAST_RECONNECT_TIMEOUT, else the scheduler's")
        ->type_name("SECONDS");
    app.add_option("--idle-timeout", idle, "Leave after so long with nothing to do. Default: never")
        ->type_name("SECONDS");
    app.add_option("--hand-over-after", hand_over)->group("");
  }

  void read_into(Options& options) const {
    if (reconnect)
      options.reconnect_timeout = wire::parse_timeout(*reconnect, "--reconnect-timeout");
    if (idle)
      options.idle_timeout = wire::parse_timeout(*idle, "--idle-timeout", wire::Seconds(0.1));
    if (hand_over) options.hand_over_after = wire::parse_timeout(*hand_over, "--hand-over-after");
  }

  std::optional<std::string> reconnect;
  std::optional<std::string> idle;
  std::optional<std::string> hand_over;
};

}  // namespace
}  // namespace kernelcast::worker

int main(int argc, char** argv) {
  using namespace kernelcast;
  worker::Options options{
      .name = fmt::format("{}-{}", host_name(), ::getpid()),
      .slots = std::min(static_cast<std::uint32_t>(available_cores()), wire::max_worker_slots)};
  CLI::App app(
      "Compiles a cluster's kernels for this host, and runs their tasks. Run one on each "
      "host.",
      "kernelcast-worker");
  app.set_version_flag("--version", "kernelcast-worker " + std::string(version()));
  app.add_option("--cluster", options.cluster_file, "The scheduler's cluster.json")
      ->type_name("FILE")
      ->envname("KERNELCAST_CLUSTER");
  app.add_option("--slots", options.slots, "Tasks to run at once. Default: the available cores")
      ->type_name("N")
      ->check(CLI::Range(1U, wire::max_worker_slots).description(""));
  app.add_option("--name", options.name, "Its name in status and timings. Default: HOST-PID")
      ->type_name("NAME");
  app.add_option("--cache-dir", options.cache_dir,
                 "Where compiled kernels are kept. Default: KERNELCAST_CACHE_DIR, else under "
                 "XDG_CACHE_HOME")
      ->type_name("DIR");
  app.add_option("--cpu", options.cpu,
                 "Compile for this level, such as x86-64-v3, and not for this host's own CPU")
      ->type_name("LEVEL");
  std::optional<std::string> memory;
  worker::add_value_flags(app, options, memory);
  worker::Timeouts timeouts;
  timeouts.add_flags(app);
  log::add_flags(app);
  bool cache_warned = false;
  app.add_flag("--cache-warned", cache_warned)->group("");
  app.add_option("--parent", options.supervision.parent)->group("");
  app.add_option("--ready-fd", options.supervision.ready_fd)->group("");
  app.footer(
      "Examples:\n"
      "  kernelcast-worker --cluster ~/cluster/cluster.json\n"
      "  kernelcast-worker --cluster cluster.json --slots 16 --cache-dir /scratch/$USER/kernels\n"
      "  kernelcast-worker --cluster cluster.json --idle-timeout 300\n"
      "\n"
      "SIGTERM and Ctrl-C make it hand back its tasks and leave. After SIGUSR1 it first lets\n"
      "its running tasks finish.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  options.runner_descriptors = worker::descriptor_limit();
  const bool supervised = options.supervision.parent != 0;
  log::start("worker", supervised ? log::Level::warning : log::Level::info);
  return run_service([&] {
    if (options.cluster_file.empty()) {
      throw ArgumentError("no cluster is named: give --cluster FILE, or set KERNELCAST_CLUSTER");
    }
    timeouts.read_into(options);
    if (options.cache_dir.empty()) options.cache_dir = default_cache_dir();
    if (cache_warned) CacheFolder(options.cache_dir).mute();
    options.memory_bytes = worker::memory_limit_bytes(memory);
    if (options.spill_dir.empty()) {
      options.spill_dir = options.cache_dir / "spill";
    } else {
      worker::check_spill_dir(options.spill_dir);
    }
    worker::run(options);
  });
}
