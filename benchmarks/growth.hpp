// The benchmarks of how the scheduler copes with more tasks, more workers and more time.
#pragma once

#include <cstdint>
#include <ctime>
#include <string>

#include "harness/processes.hpp"
#include "support/files.hpp"

namespace kernelcast::bench {

void waiting_tasks();
void many_workers();
void simulated_workers();
void scheduler_limit();
void soak(double seconds);

/// Of all its threads so far, in the system too.
inline double cpu_seconds_of(pid_t pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
    throw Error("can't read the CPU time of process " + std::to_string(pid));
  }
  return static_cast<double>(time.tv_sec) + (1e-9 * static_cast<double>(time.tv_nsec));
}

/// Its private and shared pages, without those of files on disk.
inline double resident_bytes_of(pid_t pid) {
  const auto kibibytes = [&](const char* field) {
    return std::stod("0" + testing::status_field(testing::proc(pid), field));
  };
  return 1024 * (kibibytes("RssAnon") + kibibytes("RssShmem"));
}

}  // namespace kernelcast::bench
