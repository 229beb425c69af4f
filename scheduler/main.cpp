// The command line of kernelcast-scheduler.
#include <CLI/CLI.hpp>

#include "dashboard/dashboard.hpp"
#include "jobs/keeper.hpp"
#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/native_cache.hpp"
#include "scheduler/shell.hpp"
#include "support/log.hpp"
#include "support/log_flags.hpp"
#include "support/programs.hpp"

int main(int argc, char** argv) {
  using namespace kernelcast;
  scheduler::Options options;
  CLI::App app("Hands a cluster's tasks to its workers. Run one, on the head node.",
               "kernelcast-scheduler");
  app.set_version_flag("--version", "kernelcast-scheduler " + std::string(version()));
  app.add_option("--state-dir", options.state_dir,
                 "Its folder. DIR/cluster.json appears there once it is ready")
      ->type_name("DIR")
      ->required();
  app.add_option("--listen", options.listen,
                 "Accept encrypted TCP here; may be repeated. Port 0 picks a free port. Without "
                 "this, only this host can connect")
      ->type_name("HOST:PORT")
      ->allow_extra_args(false);
  std::optional<std::string> http;
  app.add_option(
         "--http", http,
         "Serve the read-only dashboard and Prometheus's metrics here, as plain HTTP. A PORT "
         "alone is on loopback, and 0 picks one. The link is logged, and kept in "
         "DIR/dashboard.url")
      ->type_name("HOST:PORT");
  std::string memory;
  app.add_option("--memory", memory,
                 "How much memory the large values that it holds may take, such as 8G. The rest "
                 "spill to its folder. Default: a quarter of the host's")
      ->type_name("SIZE");
  app.add_option("--cache-dir", options.cache_dir,
                 "Where memoized results are kept. Default: KERNELCAST_CACHE_DIR, else under "
                 "XDG_CACHE_HOME")
      ->type_name("DIR");
  std::optional<std::string> heartbeat;
  app.add_option(
         "--heartbeat-timeout", heartbeat,
         "How long a worker or the scheduler may be silent before it counts as lost. Default: 10")
      ->type_name("SECONDS");
  std::optional<std::string> reconnect;
  app.add_option("--reconnect-timeout", reconnect,
                 "How long workers and clients wait for a lost scheduler to come back. Default: 60")
      ->type_name("SECONDS");
  log::add_flags(app);
  app.add_flag("--temporary", options.temporary)->group("");
  app.add_option("--parent", options.supervision.parent)->group("");
  app.add_option("--ready-fd", options.supervision.ready_fd)->group("");
  app.footer(
      "SIGTERM ends the cluster. SIGUSR1 ends only the scheduler, whose workers and clients wait\n"
      "for it to be started again.\n\n"
      "Examples:\n"
      "  kernelcast-scheduler --state-dir ~/cluster\n"
      "  kernelcast-scheduler --state-dir ~/cluster --listen 0.0.0.0:7000\n"
      "  kernelcast-scheduler --state-dir ~/cluster --http 8787");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const bool supervised = options.supervision.parent != 0;
  log::start("scheduler", supervised ? log::Level::warning : log::Level::info);
  return run_service([&] {
    if (!memory.empty()) options.memory_bytes = parse_size(memory, "--memory");
    if (options.cache_dir.empty()) options.cache_dir = default_cache_dir();
    if (heartbeat) {
      options.heartbeat_timeout =
          wire::parse_timeout(*heartbeat, "--heartbeat-timeout", std::chrono::milliseconds(100));
    }
    if (reconnect)
      options.reconnect_timeout = wire::parse_timeout(*reconnect, "--reconnect-timeout");
    if (!options.temporary) options.open_jobs = jobs::open_keeper;
    if (http) options.open_monitor = dashboard::opener(*http);
    scheduler::run(options);
  });
}
