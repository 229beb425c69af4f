// A whole cluster in one thread: the real state machines, under a seeded clock and network.
#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernelcast::simulator {

enum class Promise : std::uint8_t {
  once,          ///< Nothing is uploaded, sent, compiled or run again without need.
  never_stale,   ///< A task runs the kernel that it named.
  contained,     ///< No task pays for another's crash or hang.
  ends_once,     ///< A future has one outcome, which is delivered once.
  right_result,  ///< It is the model's.
  true_cause,    ///< A failure is one that the model can account for.
  bounded,       ///< Windows and slots are kept to.
  finishes,      ///< Once faults stop, every future and request ends.
  nothing_left,  ///< Once all futures are dropped, nobody keeps a task or a value.
  consistent,    ///< No state machine throws at an honest peer, or breaks its own invariants.
};

std::string_view name_of(Promise promise);

/// A defect that is put in on purpose, to show that the checks notice.
enum class Plant : std::uint8_t {
  none,
  repeated_upload,
  repeated_define,
  wrong_kernel,
  blamed_neighbour,
  unearned_losses,
  repeated_result,
  altered_result,
  refused_redo,
  inflated_window,
  dropped_result,
  dropped_resumed,
  dropped_free,
  dropped_offer,
};

struct Options {
  std::uint64_t seed = 0;
  Plant plant = Plant::none;
  std::FILE* trace = nullptr;  ///< Gets a line for each message, fault and outcome.
};

struct Broken {
  Promise promise;
  std::string how;
};

/// How often each kind of message, fault and outcome occurred.
using Tally = std::map<std::string, std::uint64_t, std::less<>>;

/// As a tally has them.
std::vector<std::string_view> fault_names();

struct Report {
  std::optional<Broken> broken;
  std::uint64_t digest = 0;  ///< Of every envelope, and when and where it arrived.
  std::uint64_t steps = 0;
  Tally tally;
};

/// The same options give the same report.
Report simulate(const Options& options);

}  // namespace kernelcast::simulator
