// Whether a long run at full rate leaves each process's memory, descriptors and mappings flat.
#include <array>
#include <deque>
#include <iterator>

#include <fmt/core.h>
#include <unistd.h>

#include "comparison.hpp"
#include "growth.hpp"
#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "support/time.hpp"

namespace kernelcast::bench {
namespace {

constexpr std::size_t samples_in_quarter = 30;
constexpr std::size_t tasks_under_way = 100'000;

double descriptors_of(pid_t pid) {
  return static_cast<double>(
      std::distance(std::filesystem::directory_iterator(testing::proc(pid) / "fd"), {}));
}

double mappings_of(pid_t pid) {
  std::ifstream maps(testing::proc(pid) / "maps");
  return static_cast<double>(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'));
}

std::vector<pid_t> runners_of(pid_t worker) {
  std::vector<pid_t> runners = testing::descendants_of(worker);
  std::erase_if(runners, [](pid_t pid) {
    std::error_code gone;
    return std::filesystem::read_symlink(testing::proc(pid) / "exe", gone).filename() !=
           "kernelcast-runner";
  });
  verify(runners.size() == 2, "the count of runners");
  return runners;
}

struct Resource {
  const char* name;
  Unit unit;
  double (*of)(pid_t);
  /// What the heap's comings and goings may add. One byte for each task would be hundreds of MiB.
  double slack;
};

constexpr std::array resources{Resource{"memory", mebibytes, resident_bytes_of, 2 << 20},
                               Resource{"descriptors", {"", 1}, descriptors_of, 0},
                               Resource{"mappings", {"", 1}, mappings_of, 2}};

struct Watched {
  const char* name;
  std::vector<pid_t> processes;
  std::array<std::vector<double>, resources.size()> samples;

  void sample() {
    for (std::size_t index = 0; index < resources.size(); ++index) {
      double& sum = samples.at(index).emplace_back();
      for (const pid_t pid : processes) sum += resources.at(index).of(pid);
    }
  }
};

/// The first quarter is left for buffers to reach their sizes.
void print_trend(const std::string& name, Unit unit, const std::optional<Goal>& goal,
                 const std::vector<double>& samples) {
  const auto quarter = [&](std::size_t index) {
    const auto part = std::span(samples).subspan(index * samples_in_quarter, samples_in_quarter);
    return std::vector(part.begin(), part.end());
  };
  print_row(name, unit, goal, quarter(3), quarter(1));
}

/// Keeps the cluster full of separately submitted tasks, and checks each result.
class Flow {
 public:
  explicit Flow(const std::filesystem::path& cluster_file)
      : client_(Client::connect(cluster_file)) {}

  /// Returns the tasks a second.
  double run_for(double seconds) {
    const Time began = Clock::now();
    const long done_before = done_;
    while (seconds_between(began, Clock::now()) < seconds) {
      while (futures_.size() < tasks_under_way) {
        futures_.push_back(client_.submit(add_, submitted_++, 1));
      }
      for (; futures_.size() > tasks_under_way / 2; futures_.pop_front()) {
        verify(futures_.front().get() == ++done_, "add");
      }
    }
    return static_cast<double>(done_ - done_before) / seconds_between(began, Clock::now());
  }

  [[nodiscard]] long done() const { return done_; }

 private:
  Client client_;
  Kernel<long(long, long)> add_ = testing::define_add(client_);
  std::deque<Future<long>> futures_;
  long submitted_ = 0;
  long done_ = 0;
};

}  // namespace

void soak(double seconds) {
  begin_table(fmt::format("{:g} s at full rate: the last quarter", seconds), "the second quarter");
  std::fflush(stdout);
  testing::Cluster cluster(testing::Transport::ipc);
  const pid_t worker = cluster.add_worker("bench", 2).pid();
  Flow flow(cluster.file());
  flow.run_for(1);
  std::array watched{Watched{"client", {::getpid()}},
                     Watched{"scheduler", {cluster.scheduler().pid()}}, Watched{"worker", {worker}},
                     Watched{"runners", runners_of(worker)}};
  std::vector<double> rates(4 * samples_in_quarter);
  for (double& rate : rates) {
    rate = flow.run_for(seconds / static_cast<double>(rates.size()));
    for (Watched& one : watched) one.sample();
  }

  print_trend(fmt::format("rate of {} million tasks", flow.done() / 1'000'000), millions_per_second,
              std::nullopt, rates);
  for (std::size_t index = 0; index < resources.size(); ++index) {
    const Resource& resource = resources.at(index);
    const Goal flat{fmt::format("at most {:g} more", resource.slack * resource.unit.scale),
                    [&](double late, double early) { return late <= early + resource.slack; }};
    for (const Watched& one : watched) {
      print_trend(fmt::format("{}: {}", resource.name, one.name), resource.unit, flat,
                  one.samples.at(index));
    }
  }
}

}  // namespace kernelcast::bench
