// Which scheduler a client or a worker is to reach, and how patiently.
#pragma once

#include <filesystem>
#include <optional>

#include "wire/cluster_file.hpp"
#include "wire/timeouts.hpp"

namespace kernelcast::wire {

struct Destination {
  /// KERNELCAST_RECONNECT_TIMEOUT stands in for an empty `reconnect_timeout`. Throws a ClusterError
  /// about the file, or an ArgumentError about the time.
  static Destination read(const std::filesystem::path& file,
                          std::optional<Seconds> reconnect_timeout) {
    return {read_cluster_file(file), absolute(file),
            reconnect_timeout ? checked_timeout(*reconnect_timeout, "reconnect_timeout")
                              : reconnect_timeout_from_environment()};
  }

  ClusterFile cluster;
  std::filesystem::path file;
  /// Empty for the scheduler's.
  std::optional<Seconds> reconnect_timeout;
};

}  // namespace kernelcast::wire
