// Gathers the scheduler's reports into one trace, and writes that in Chrome's trace format.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "wire/activity.hpp"

namespace kernelcast::cli {

struct Trace {
  /// More would make a file that Perfetto's page can't open.
  static constexpr std::size_t most_spans = 1'000'000;

  std::vector<wire::activity::Span> ended;
  std::vector<wire::activity::Span> running;    ///< At the time of the last report.
  std::vector<wire::activity::Sample> samples;  ///< In order of time.
  std::map<std::uint32_t, wire::activity::WorkerName> workers;
  std::map<std::uint32_t, wire::activity::KernelName> kernels;
  std::uint64_t dropped = 0;

  /// `report` has an overview, samples and spans, and follows on the last.
  void add(const wire::activity::Report& report);
  [[nodiscard]] std::size_t room() const { return most_spans - ended.size(); }
};

/// A process for the scheduler and for each worker, and a thread for each slot and compiler. Times
/// are whole microseconds, from the first event.
std::string chrome_json(const Trace& trace);

}  // namespace kernelcast::cli
