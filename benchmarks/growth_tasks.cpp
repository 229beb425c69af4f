// What each task costs a real scheduler when a million wait, and when ten million do.
#include <array>

#include <malloc.h>
#include <unistd.h>

#include "comparison.hpp"
#include "growth.hpp"
#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::bench {
namespace {

/// For each task.
struct Costs {
  double take_in_s = 0;
  double run_off_s = 0;
  double cpu_s = 0;
  double own_cpu_s = 0;
  double wall_s = 0;
  double bytes = 0;
};

/// Without its time in the system, which includes giving it pages. It moves in ticks of 10 ms.
double own_cpu_seconds_of(pid_t pid) {
  constexpr int utime_field = 14;
  std::ifstream stat(testing::proc(pid) / "stat");
  std::string word;
  for (int field = 0; field < utime_field; ++field) stat >> word;
  return std::stod(word) / static_cast<double>(::sysconf(_SC_CLK_TCK));
}

/// A new cluster whose two slots are taken until `open`, so that all further tasks wait.
struct Dam {
  Dam() {
    cluster.add_worker("bench", 2);
    verify(client.submit(add, 20, 22).get() == 42, "add");
    const auto gate = testing::define_gate(client);
    for (const char* name : {"first", "second"}) {
      const auto entered = cluster.folder() / name;
      gates.push_back(client.submit(gate, entered.string(), open_file.string()));
      verify(testing::eventually([&] { return std::filesystem::exists(entered); }), "gate");
    }
  }

  void open() const { testing::write_file(open_file, ""); }
  pid_t scheduler() { return cluster.scheduler().pid(); }

  testing::Cluster cluster{testing::Transport::ipc};
  std::filesystem::path open_file = cluster.folder() / "open";
  Client client = Client::connect(cluster.file());
  Kernel<long(long, long)> add = testing::define_add(client);
  std::vector<Future<int>> gates;
};

Costs costs_with(long tasks) {
  // Otherwise the smaller run would find the client's pages in place, and the larger one wouldn't.
  ::malloc_trim(0);
  Dam dam;
  std::vector<Future<long>> futures;
  futures.reserve(static_cast<std::size_t>(tasks));
  const double empty_bytes = resident_bytes_of(dam.scheduler());
  const double empty_cpu_s = cpu_seconds_of(dam.scheduler());
  const double empty_own_cpu_s = own_cpu_seconds_of(dam.scheduler());
  double wall_s = seconds_of([&] {
    for (long index = 0; index < tasks; ++index) {
      futures.push_back(dam.client.submit(dam.add, index, 1));
    }
    const auto all_wait = [&] { return std::cmp_equal(dam.client.status().tasks.waiting, tasks); };
    verify(testing::eventually(all_wait), "the count of waiting tasks");
  });
  const double full_bytes = resident_bytes_of(dam.scheduler());
  const double full_cpu_s = cpu_seconds_of(dam.scheduler());
  wall_s += seconds_of([&] {
    dam.open();
    for (long expected = 0; const auto& future : futures) verify(future.get() == ++expected, "add");
  });
  const double last_cpu_s = cpu_seconds_of(dam.scheduler());
  const auto count = static_cast<double>(tasks);
  return {(full_cpu_s - empty_cpu_s) / count,
          (last_cpu_s - full_cpu_s) / count,
          (last_cpu_s - empty_cpu_s) / count,
          (own_cpu_seconds_of(dam.scheduler()) - empty_own_cpu_s) / count,
          wall_s / count,
          (full_bytes - empty_bytes) / count};
}

}  // namespace

void waiting_tasks() {
  constexpr int rounds = 3;
  constexpr Unit nanoseconds{"ns", 1e9};
  begin_table("Each of 10 million tasks that all wait at once", "of 1 million");
  costs_with(1'000'000);
  std::vector<Costs> few;
  std::vector<Costs> many;
  for (int round = 0; round < rounds; ++round) {
    few.push_back(costs_with(1'000'000));
    many.push_back(costs_with(10'000'000));
  }
  const auto row = [&](const char* name, Unit unit, const std::optional<Goal>& goal,
                       double Costs::* cost) {
    std::array<std::vector<double>, 2> samples;
    for (const Costs& costs : many) samples[0].push_back(costs.*cost);
    for (const Costs& costs : few) samples[1].push_back(costs.*cost);
    print_row(name, unit, goal, samples[0], samples[1]);
  };
  row("scheduler's CPU, to take it in", nanoseconds, std::nullopt, &Costs::take_in_s);
  row("scheduler's CPU, to run it off", nanoseconds, std::nullopt, &Costs::run_off_s);
  row("scheduler's CPU, in all", nanoseconds, at_most(1.2), &Costs::cpu_s);
  row("of that, outside the system", nanoseconds, std::nullopt, &Costs::own_cpu_s);
  row("wall time, in all", nanoseconds, at_most(1.2), &Costs::wall_s);
  row("scheduler's memory", {"B", 1},
      Goal{"under 200 B", [](double ours, double theirs) { return std::max(ours, theirs) < 200; }},
      &Costs::bytes);
}

}  // namespace kernelcast::bench
