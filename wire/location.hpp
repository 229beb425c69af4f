// The names of values, and of the places that hold large ones.
#pragma once

#include <compare>
#include <string>
#include <tuple>
#include <vector>

#include "wire/records.hpp"

namespace kernelcast::wire {

/// A task's results, or what a client put. Clients number both from one count.
struct ValueId {
  ClientId client{};
  TaskId task = 0;
  auto fields() { return std::tie(client, task); }
  auto operator<=>(const ValueId&) const = default;
};

/// How a process's large values are reached.
struct Location {
  /// Processes with the same one can share memory.
  std::string host;
  /// An abstract Unix socket, for those of the same host.
  std::string socket;
  /// For others: a worker's data port. Empty if it has none.
  std::vector<std::string> urls;
  /// Others reach the scheduler at the cluster file's addresses, so that it needs no further port.
  bool is_scheduler = false;
  auto fields() { return std::tie(host, socket, urls, is_scheduler); }
  bool operator==(const Location&) const = default;
};

}  // namespace kernelcast::wire
