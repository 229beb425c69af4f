// The cluster file: where the scheduler is, and the keys that let a client or a worker in.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "wire/keys.hpp"

namespace kernelcast::wire {

struct ClusterFile {
  /// Each "ipc://PATH" or "tcp://HOST:PORT". All reach the same scheduler.
  std::vector<std::string> addresses;
  std::string scheduler_public_key;
  /// Shared by all clients and workers.
  KeyPair member_keys;
};

/// Throws a ClusterError that says what is wrong with the file.
ClusterFile read_cluster_file(const std::filesystem::path& path);

/// Atomically, with mode 0600.
void write_cluster_file(const std::filesystem::path& path, const ClusterFile& cluster);

}  // namespace kernelcast::wire
