#include "kernel_registry/helper_watch.hpp"

#include <condition_variable>
#include <csignal>
#include <fstream>
#include <mutex>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "support/log.hpp"

namespace kernelcast {
namespace {

constexpr std::chrono::seconds longest_suspension(2);

/// The statistics of a stopped process, which stay the same until it runs again; else nothing.
/// Children count too, since the helper may be started through a script.
std::string suspension_of(pid_t process) {
  std::string statistics;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), statistics);
  const std::size_t name_end = statistics.rfind(") ");
  if (name_end == std::string::npos) return {};
  if (const char state = statistics[name_end + 2]; state == 'T' || state == 't') return statistics;
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) {
    if (std::string found = suspension_of(child); !found.empty()) return found;
  }
  return {};
}

void watch(const std::stop_token& stop, const CompilerClient& compiler, const CompileLock* lock) {
  std::mutex mutex;
  std::unique_lock guard(mutex);
  std::condition_variable_any timer;
  std::string before;
  std::chrono::milliseconds suspended(0);
  const auto stopping = [&] { return stop.stop_requested(); };
  while (!timer.wait_for(guard, stop, CompileLock::renewal_period, stopping)) {
    if (lock != nullptr) lock->renew();
    const auto helper = compiler.helper_pid();
    const std::string now = helper ? suspension_of(*helper) : "";
    suspended += CompileLock::renewal_period;
    if (std::exchange(before, now) != now || now.empty()) suspended = {};
    if (suspended < longest_suspension) continue;
    log::warning("ending the compile helper, process {}, which has been suspended for {} s",
                 *helper, longest_suspension.count());
    // It leads a process group of its own.
    ::kill(-*helper, SIGKILL);
    suspended = {};
  }
}

}  // namespace

HelperWatch::HelperWatch(const CompilerClient& compiler, const CompileLock* lock)
    : thread_([&compiler, lock](const std::stop_token& stop) { watch(stop, compiler, lock); }) {}

}  // namespace kernelcast
