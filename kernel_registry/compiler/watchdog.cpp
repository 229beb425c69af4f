#include "kernel_registry/compiler/watchdog.hpp"

#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include <fmt/core.h>

#include "kernel_registry/cache_limit.hpp"
#include "kernel_registry/limits.hpp"
#include "support/host.hpp"

namespace kernelcast::compiler {
namespace {

/// A process can touch some tens of megabytes in this time.
constexpr std::chrono::milliseconds tick(20);

void watch(const std::stop_token& stop, compiler_protocol::Allowance allowance) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any timer;
  std::chrono::duration<double> spent(0);
  while (!timer.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); })) {
    if (private_bytes() > allowance.memory_bytes) {
      exit_over_limit(fmt::format("{} of memory; {} sets it", describe_size(allowance.memory_bytes),
                                  compile_memory_variable));
    }
    spent += tick;
    if (spent.count() >= allowance.time_s) {
      exit_over_limit(fmt::format("{} s; {} sets it", allowance.time_s, compile_time_variable));
    }
  }
}

}  // namespace

void exit_over_limit(std::string_view limit) {
  for (const std::string_view part : {compile_limit_heading, limit})
    std::fwrite(part.data(), 1, part.size(), stderr);
  std::_Exit(compiler_protocol::over_limit_status);
}

Watchdog::Watchdog(const compiler_protocol::Allowance& allowance) : thread_(watch, allowance) {}

}  // namespace kernelcast::compiler
