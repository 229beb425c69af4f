// simulate [--trace] FIRST [COUNT]: runs those seeds, and names each one that breaks a promise.
#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <vector>

#include <fmt/core.h>

#include "simulator/simulation.hpp"

namespace {

volatile std::uint64_t current_seed = 0;

/// A state machine that crashes takes this process with it, and the seed must still be told.
void tell_seed(int signal) {
  fmt::print("seed {}: the simulation crashed\n", std::uint64_t{current_seed});
  std::fflush(stdout);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace kernelcast::simulator;
  std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool traces = std::erase(arguments, "--trace") > 0;
  const auto is_number = [](const std::string& text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  };
  if (arguments.empty() || arguments.size() > 2 || !std::ranges::all_of(arguments, is_number)) {
    fmt::print(stderr, "usage: simulate [--trace] FIRST_SEED [COUNT]\n");
    return 2;
  }
  const std::uint64_t first = std::strtoull(arguments[0].c_str(), nullptr, 10);
  const std::uint64_t count =
      arguments.size() == 2 ? std::strtoull(arguments[1].c_str(), nullptr, 10) : 1;
  for (const int signal : {SIGSEGV, SIGABRT}) std::signal(signal, tell_seed);

  Tally tally;
  for (std::uint64_t seed = first; seed - first < count; ++seed) {
    current_seed = seed;
    const Report report = simulate({.seed = seed, .trace = traces ? stdout : nullptr});
    for (const auto& [what, times] : report.tally) tally[what] += times;
    tally["steps"] += report.steps;
    if (!report.broken) continue;
    ++tally["broken"];
    fmt::print("seed {}: {}: {}\n", seed, name_of(report.broken->promise), report.broken->how);
    std::fflush(stdout);
  }
  const std::uint64_t broken = tally["broken"];
  tally.erase("broken");
  if (!traces) {
    for (const auto& [what, times] : tally) fmt::print("{:12} {}\n", times, what);
  }
  fmt::print("{} of {} seeds broke a promise\n", broken, count);
  return broken == 0 ? 0 : 1;
}
