// kernelcast-bench: runs the benchmarks that are named, or all of them.
#include <algorithm>
#include <cstdlib>
#include <functional>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "benchmarks.hpp"
#include "growth.hpp"
#include "kernel_registry/host_cpu.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/programs.hpp"

int main(int argc, char** argv) {
  using namespace kernelcast;
  double soak_s = 600;
  const std::vector<std::pair<std::string, std::function<void()>>> benchmarks{
      {"kernel-speed", bench::kernel_speed},
      {"new-kernel", bench::new_kernel},
      {"define-again", bench::define_again},
      {"restarted-worker", bench::restarted_worker},
      {"large-array", bench::large_array},
      {"shared-value", bench::shared_value},
      {"chain", bench::chain},
      {"busy-fetch", bench::busy_fetch},
      {"spilling", bench::spilling},
      {"recovery", bench::recovery},
      {"waiting-tasks", bench::waiting_tasks},
      {"many-workers", bench::many_workers},
      {"simulated-workers", bench::simulated_workers},
      {"scheduler-limit", bench::scheduler_limit},
      {"soak", [&] { bench::soak(soak_s); }},
  };
  std::vector<std::string> chosen;
  CLI::App app("Measures Kernelcast beside baselines. Run it while the machine is quiet.");
  app.add_option("benchmark", chosen, "Default: all but soak")->check(CLI::IsMember(benchmarks));
  app.add_option("--soak-seconds", soak_s, "How long soak runs. Default: 600")
      ->check(CLI::PositiveNumber);
  std::string timed_file;
  app.add_option("--define-times", timed_file)->group("");
  std::string served_cluster;
  app.add_option("--serve", served_cluster)->group("");
  std::string relay_transport;
  app.add_option("--serve-relay", relay_transport)->group("");
  CLI11_PARSE(app, argc, argv);

  try {
    if (!timed_file.empty()) {
      bench::print_define_times(timed_file);
      return 0;
    }
    if (!served_cluster.empty()) {
      bench::serve_kernelcast(served_cluster);
      return 0;
    }
    if (!relay_transport.empty()) {
      bench::serve_relay(relay_transport);
      return 0;
    }
    const TemporaryFolder cache;
    ::setenv("KERNELCAST_CACHE_DIR", cache.path().c_str(), 1);
    fmt::print("Kernelcast {} on {} cores of {}\n", version(), available_cores(),
               describe_host_cpu());
    for (const auto& [name, run] : benchmarks) {
      if (chosen.empty() ? name != "soak" : std::ranges::count(chosen, name) > 0) run();
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "kernelcast-bench: {}\n", error.what());
    return 1;
  }
}
