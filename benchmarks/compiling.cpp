// What it costs to define a kernel, for the first time and again, and to get it from the cache.
#include <csignal>
#include <iterator>
#include <sstream>

#include <fmt/core.h>

#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "kernel_registry/definer.hpp"
#include "kernel_registry/native_cache.hpp"

namespace kernelcast::bench {
namespace {

using Norm = double(std::span<const double>);
constexpr std::array<double, 2> sides{3, 4};
constexpr const char* twice_text = "int twice(int x) { return 2 * x; }";

constexpr const char* thrice_text = "int thrice(int x) { return 3 * x; }";

KernelOptions norm_options() { return {.shapes = "x[n]"}; }

/// Small C files, each of which no cache has seen.
class NewFiles {
 public:
  std::filesystem::path next() {
    return testing::write_file(folder_.path() / fmt::format("norm{}.c", ++offset_),
                               fmt::format(R"(
        #include <math.h>
        #include <stddef.h>
        double norm(const double *x, size_t n) {{
          double sum = 0;
          for (size_t i = 0; i < n; ++i) sum += x[i] * x[i];
          return sqrt(sum) + {};
        }})",
                                           offset_));
  }

  /// From `define` to the checked result of the last file.
  double first_result_s(Client& client, const std::filesystem::path& file) const {
    return seconds_of([&] {
      const auto norm = client.define<Norm>(Source::file(file), norm_options());
      verify(client.submit(norm, sides).get() == 5 + offset_, "norm");
    });
  }

  double clang_s() {
    const auto file = next();
    return seconds_of([&] {
      const auto built = testing::run(
          {"clang-22", {"-O3", "-shared", "-fPIC", file, "-o", folder_.path() / "norm.so"}});
      verify(built.status.ok(), "clang");
    });
  }

 private:
  TemporaryFolder folder_;
  int offset_ = 0;
};

template <class Work>
double median_of_many_s(const Work& work) {
  std::vector<double> samples(200);
  for (double& sample : samples) sample = seconds_of(work);
  return median(samples);
}

/// Starts this program again, to have it run `print_define_times`, and gives one of those times.
double in_new_process_s(const std::string& file, std::size_t which) {
  const auto child = testing::run({"/proc/self/exe", {"--define-times", file}});
  verify(child.status.ok(), "a new process");
  std::istringstream printed(child.out);
  return std::vector(std::istream_iterator<double>(printed), {}).at(which);
}

}  // namespace

void print_define_times(const std::string& file) {
  const Source first = Source::text(thrice_text, Language::c);
  const Source second = Source::text(twice_text, Language::c);
  const Source third = Source::file(file);
  std::optional<Definer> definer;
  const double first_s =
      seconds_of([&] { definer.emplace(default_cache_dir()).define(first, {}); });
  const double second_s = seconds_of([&] { definer->define(second, {}); });
  const double third_s = seconds_of([&] { definer->define(third, norm_options()); });
  fmt::print("{} {} {}", first_s, second_s, third_s);
}

void new_kernel() {
  begin_table("A new small kernel, from define to its first result", "clang -O3 -shared");
  NewFiles files;
  const auto clang = [&] { return files.clang_s(); };
  Client warm({.slots = 1});
  compare({"compile helpers warm", milliseconds, at_most(1),
           [&] { return files.first_result_s(warm, files.next()); }, clang});
  const auto cold = [&] {
    Client client({.slots = 1});
    return files.first_result_s(client, files.next());
  };
  compare({"compile helpers not yet started", milliseconds, {}, cold, clang});
}

void define_again() {
  begin_table("Defining the same thing again", "clang -O3 -shared");
  NewFiles files;
  const auto clang = [&] { return files.clang_s(); };
  const std::filesystem::path file = files.next();
  Client client({.slots = 1});
  const Source text = Source::text(twice_text, Language::c);
  const auto define_text = [&] { return client.define<int(int)>(text); };
  const auto define_file = [&] { return client.define<Norm>(Source::file(file), norm_options()); };
  const auto twice = define_text();
  const auto bind = [&] { return twice.bind<int()>({{"x", 21}}); };
  verify(client.submit(bind()).get() == 42, "twice");

  const auto row = [&](const char* name, const std::optional<Goal>& goal,
                       const std::function<double()>& ours) {
    compare({name, microseconds, goal, ours, clang});
  };
  row("text, by one client", under_seconds(50e-6), [&] { return median_of_many_s(define_text); });
  row("text, a new process's first call", under_seconds(50e-6),
      [&] { return in_new_process_s(file, 0); });
  row("text, from disk after that", under_seconds(50e-6),
      [&] { return in_new_process_s(file, 1); });
  row("C file, by one client", under_seconds(5e-3), [&] { return median_of_many_s(define_file); });
  row("C file, from disk in a new process", under_seconds(5e-3),
      [&] { return in_new_process_s(file, 2); });
  row("bind, by one client", {}, [&] { return median_of_many_s(bind); });
}

void restarted_worker() {
  begin_table("A cached kernel's first task on a restarted worker", "a warm task");
  testing::Cluster cluster(testing::Transport::ipc);
  Client client = Client::connect(cluster.file());
  Process* worker = &cluster.add_worker("bench");
  const auto define = [&] {
    return client.define<int(int)>(Source::text(twice_text, Language::c));
  };
  const auto task = [&] { verify(client.submit(define(), 21).get() == 42, "twice"); };
  // Runs a kernel of its own, so that a runner is up and the worker's start isn't in the time.
  const auto other = client.define<int()>(Source::text("int one(void) { return 1; }", Language::c));
  task();
  client.submit(other).get();

  // Nobody holds the kernel in between, so it isn't sent ahead: the time has its whole way in.
  const auto first_task = [&] {
    worker->signal(SIGTERM);
    worker->wait();
    worker = &cluster.add_worker("bench");
    client.submit(other).get();
    verify(client.status().workers.at(0).definitions_received == 1, "the new worker");
    const double seconds = seconds_of(task);
    verify(client.status().workers.at(0).compilations == 0, "the cache");
    return seconds;
  };
  const auto warm_task = [&] {
    const auto held = define();
    return median_of_many_s([&] { verify(client.submit(held, 21).get() == 42, "twice"); });
  };
  compare({"sent, found in the cache, loaded", microseconds, within_seconds(2e-3), first_task,
           warm_task, 21});
}

}  // namespace kernelcast::bench
