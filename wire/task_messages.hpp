// The messages that records of tasks and results follow. A client leaves `client` at 0.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "wire/kernel_messages.hpp"
#include "wire/records.hpp"

namespace kernelcast::wire {

struct RunOptions {
  double timeout_s = 0;  ///< 0 for none.
  std::uint16_t retries = 0;
  std::int32_t priority = 0;
  std::uint32_t threads = 1;
  /// The workers that were lost while they had the task, or the piece of a map that it came from.
  std::uint8_t losses = 0;
  auto fields() { return std::tie(timeout_s, retries, priority, threads, losses); }
  auto operator<=>(const RunOptions&) const = default;
};

/// TaskRecords.
struct Tasks {
  ClientId client{};
  KernelRef kernel{};
  RunOptions options;
  /// From the scheduler: how much of a slot's time it expects each task to take.
  std::uint64_t expected_ns = 0;
  auto fields() { return std::tie(client, kernel, options, expected_ns); }
  bool operator==(const Tasks&) const = default;
};

/// TaskRecords. Answers WantValue with the finished task that made the value, under its own ID. It
/// takes nothing of the window, and no result follows: only Lost, if it comes to nothing.
struct Redo {
  KernelRef kernel{};
  RunOptions options;
  auto fields() { return std::tie(kernel, options); }
  bool operator==(const Redo&) const = default;
};

/// How much of a slot's time a task stands for in a queue: a nanosecond more for each byte, which
/// bounds a queue's memory along with its length.
constexpr std::uint64_t queue_cost_ns(std::uint64_t expected_ns, std::size_t argument_bytes) {
  return expected_ns + argument_bytes;
}

/// ResultRecords.
struct Results {
  ClientId client{};
  std::string worker;  ///< Filled in by the scheduler.
  auto fields() { return std::tie(client, worker); }
  bool operator==(const Results&) const = default;
};

/// TaskIds. Nothing answers it, and a result may cross it on the way.
struct Cancel {
  ClientId client{};
  auto fields() { return std::tie(client); }
  bool operator==(const Cancel&) const = default;
};

/// TaskRecords without their arguments: tasks that a worker hands back unstarted.
struct Returned {
  ClientId client{};
  auto fields() { return std::tie(client); }
  bool operator==(const Returned&) const = default;
};

}  // namespace kernelcast::wire
