// A real scheduler with many real workers, and what their tasks and messages cost it.
#include <algorithm>

#include <fmt/core.h>

#include "comparison.hpp"
#include "growth.hpp"
#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::bench {
namespace {

/// Long tasks sleep, so that this host can stand for many cores.
constexpr const char* take_code = R"(
    #include <time.h>
    static long now_ns(void) {
      struct timespec now;
      clock_gettime(CLOCK_MONOTONIC, &now);
      return now.tv_sec * 1000000000 + now.tv_nsec;
    }
    long take(long length_ns, long x) {
      const long end_ns = now_ns() + length_ns;
      if (length_ns >= 1000000) nanosleep(&(struct timespec){0, length_ns}, 0);
      while (now_ns() < end_ns) {}
      return x + 1;
    })";

using Take = Kernel<long(long, long)>;

/// Workers that each have a cache of its own, over encrypted TCP.
struct Rig {
  void grow_to(std::size_t workers, int slots = 1) {
    for (std::size_t index = client.status().workers.size(); index < workers; ++index) {
      cluster.add_worker(fmt::format("w{}", index), slots);
    }
    verify(testing::eventually([&] { return client.status().workers.size() == workers; }),
           "the count of workers");
  }

  Take define_take() { return client.define<long(long, long)>(testing::c_text(take_code)); }

  void await_compilations() const {
    const auto all_have_it = [&] {
      // Each status is as long as the list of workers, so asking often would slow them.
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return std::ranges::all_of(client.status().workers,
                                 [](const auto& worker) { return worker.compilations == 1; });
    };
    verify(testing::eventually(all_have_it, std::chrono::minutes(3)), "the broadcast");
  }

  void run(const Take& take, long length_ns, long tasks) {
    std::vector<Future<long>> futures;
    futures.reserve(static_cast<std::size_t>(tasks));
    for (long x = 0; x < tasks; ++x) futures.push_back(client.submit(take, length_ns, x));
    for (long expected = 0; const auto& future : futures)
      verify(future.get() == ++expected, "take");
  }

  testing::Cluster cluster;
  Client client = Client::connect(cluster.file());
};

void print_line(const std::string& name, const std::string& figure) {
  fmt::print("  {:<44} {}\n", name, figure);
  std::fflush(stdout);
}

void print_cost(const std::string& name, Rig& rig, const Take& take, long length_ns, long tasks) {
  const auto cost_us = [&] {
    const double before_s = cpu_seconds_of(rig.cluster.scheduler().pid());
    rig.run(take, length_ns, tasks);
    const double after_s = cpu_seconds_of(rig.cluster.scheduler().pid());
    return 1e6 * (after_s - before_s) / static_cast<double>(tasks);
  };
  cost_us();
  std::vector<double> costs_us(5);
  std::ranges::generate(costs_us, cost_us);
  const auto [least, most] = std::ranges::minmax(costs_us);
  print_line(name, fmt::format("{:.3g} us ({:.3g}-{:.3g})", median(costs_us), least, most));
}

}  // namespace

void many_workers() {
  constexpr std::size_t workers = 200;
  constexpr long length_ns = 100'000'000;
  constexpr long turns = 20;
  fmt::print("\n{} worker processes, over encrypted TCP\n", workers);
  Rig rig;
  print_line("until all have joined",
             fmt::format("{:.1f} s", seconds_of([&] { rig.grow_to(workers); })));
  std::optional<Take> take;
  const double broadcast_s = seconds_of([&] {
    take = rig.define_take();
    rig.await_compilations();
  });
  print_line("until each has compiled a new kernel", fmt::format("{:.1f} s", broadcast_s));

  rig.run(*take, length_ns, workers);
  std::vector<double> shares(5);
  for (double& share : shares) {
    share =
        1e-9 * length_ns * turns / seconds_of([&] { rig.run(*take, length_ns, turns * workers); });
  }
  const auto [least, most] = std::ranges::minmax(shares);
  print_line("slots kept busy by tasks that sleep 100 ms",
             fmt::format("{:.1f}% ({:.1f}-{:.1f})", 100 * median(shares), 100 * least, 100 * most));

  const Status status = rig.client.status();
  verify(status.workers.size() == workers && status.kernels.at(0).uploads == 1, "the broadcast");
  const auto [idlest, busiest] =
      std::ranges::minmax(status.workers, {}, &Status::Worker::tasks_done);
  print_line("tasks that each worker ran",
             fmt::format("{} to {}  at least 1: {}", idlest.tasks_done, busiest.tasks_done,
                         idlest.tasks_done > 0 ? "met" : "MISSED"));
}

void scheduler_limit() {
  constexpr long round_ns = 300'000'000;
  fmt::print("\nThe CPU time of all a scheduler's threads for each task, over encrypted TCP\n");
  Rig rig;
  const Take take = rig.define_take();
  rig.grow_to(2);
  for (const long length_ns : {1'000, 10'000, 100'000, 1'000'000}) {
    print_cost(fmt::format("tasks of {} us, in batches", length_ns / 1000), rig, take, length_ns,
               2 * round_ns / length_ns);
  }
  rig.grow_to(64);
  rig.await_compilations();
  print_cost("a message each, woken for most (10 ms)", rig, take, 10'000'000, 2000);

  // A task that takes all of a worker's slots is never queued there, however short it is.
  Rig busy;
  busy.grow_to(64, 2);
  const Take wide = busy.define_take().options({.threads = 2});
  busy.await_compilations();
  print_cost("a message each, as fast as they come", busy, wide, 0, 5000);
}

}  // namespace kernelcast::bench
