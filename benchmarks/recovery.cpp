// How soon work goes on after a crash, a cancel, a timeout and a restart of the scheduler.
#include <algorithm>

#include <kernelcast/kernelcast.hpp>

#include "benchmarks.hpp"
#include "comparison.hpp"
#include "harness/kernels.hpp"
#include "harness/programs.hpp"
#include "harness/waiting.hpp"
#include "support/time.hpp"

namespace kernelcast::bench {
namespace {

/// `pulse` keeps writing the time to a file, so that tells when its code last ran. Every process
/// has the same monotonic clock.
constexpr const char* pulse_code = R"(
    #include <fcntl.h>
    #include <sys/mman.h>
    #include <time.h>
    int pulse(const char* path, long crash) {
      volatile long* times = mmap(0, 16, PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
      for (struct timespec now;;) {
        clock_gettime(CLOCK_MONOTONIC, &now);
        times[1] = now.tv_sec * 1000000000 + now.tv_nsec;
        if (times[0] == 0) times[0] = times[1];
        if (crash) *(volatile int*)0 = 0;
      }
    })";

double seconds_between(Time first, Time second) {
  return std::chrono::duration<double>(second - first).count();
}

template <class Expected>
void verify_failure(const Future<int>& future) {
  try {
    future.get();
  } catch (const Expected&) {
    return;
  }
  verify(false, "pulse");
}

/// One slot, so that a later task's result shows that the earlier one's runner is gone.
class Rig {
 public:
  Rig() { cluster_.add_worker("bench", 1, {}, {"KERNELCAST_LOG=error"}); }

  void run_plain_task() { verify(client_.submit(add_, 20, 22).get() == 42, "add"); }

  double crash_to_next_result() {
    const Future<int> crashing = start_pulse(true, {});
    run_plain_task();
    const Time next = Clock::now();
    verify_failure<KernelCrashed>(crashing);
    return seconds_between(pulses().last, next);
  }

  double cancel_to_stop() {
    const Future<int> running = start_pulse(false, {});
    const Time cancelled = Clock::now();
    verify(running.cancel(), "cancel");
    return seconds_between(cancelled, stopped_and_free());
  }

  double timeout_to_stop() {
    constexpr std::chrono::milliseconds timeout(200);
    verify_failure<TaskTimeout>(start_pulse(false, timeout));
    return seconds_between(pulses().first + timeout, stopped_and_free());
  }

  /// From the kill, so the new scheduler's start is included.
  double restart_to_next_result() {
    return seconds_of([&] {
      cluster_.restart_scheduler();
      run_plain_task();
    });
  }

 private:
  struct Pulses {
    Time first;
    Time last;
  };

  [[nodiscard]] Pulses pulses() const { return ByteReader(read_file(file_).span()).get<Pulses>(); }

  /// The last pulse alone would flatter: code that waits for a core isn't yet stopped.
  Time stopped_and_free() {
    run_plain_task();
    const Time next = Clock::now();
    return std::max(next, pulses().last);
  }

  /// Returns once its code has begun.
  Future<int> start_pulse(bool crash, std::optional<std::chrono::duration<double>> timeout) {
    testing::write_file(file_, std::string(sizeof(Pulses), '\0'));
    Future<int> future =
        client_.submit(pulse_.options({.timeout = timeout}), file_.string(), crash ? 1 : 0);
    verify(testing::eventually([&] { return pulses().first != Time(); }), "pulse");
    return future;
  }

  testing::Cluster cluster_;
  std::filesystem::path file_ = cluster_.folder() / "pulses";
  Client client_ = Client::connect(cluster_.file());
  Kernel<long(long, long)> add_ = testing::define_add(client_);
  Kernel<int(std::string_view, long)> pulse_ =
      client_.define<int(std::string_view, long)>(testing::c_text(pulse_code));
};

}  // namespace

void recovery() {
  begin_table("Recovery, over encrypted TCP", "a plain task");
  Rig rig;
  const auto row = [&](const char* name, const std::optional<Goal>& goal,
                       double (Rig::*measure)()) {
    compare({name, milliseconds, goal, [&] { return (rig.*measure)(); },
             [&] { return seconds_of([&] { rig.run_plain_task(); }); }});
  };
  const Goal prompt = under_seconds(0.1);
  row("a crash, to the slot's next result", prompt, &Rig::crash_to_next_result);
  row("cancel(), likewise", prompt, &Rig::cancel_to_stop);
  row("a timeout, likewise", prompt, &Rig::timeout_to_stop);
  row("a scheduler's restart, to a result", std::nullopt, &Rig::restart_to_next_result);
}

}  // namespace kernelcast::bench
