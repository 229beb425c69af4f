// The scheduler's folder: its lock, its keys and the cluster file.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::scheduler {

class StateFolder {
 public:
  /// Creates the folder if need be, and holds it against other schedulers. The keys are made at
  /// first use and kept, so that copies of the cluster file outlast a restart.
  StateFolder(const std::filesystem::path& path, bool temporary);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path cluster_file() const { return path_ / "cluster.json"; }
  [[nodiscard]] std::filesystem::path dashboard_token_file() const {
    return path_ / "dashboard.token";
  }
  [[nodiscard]] std::filesystem::path dashboard_link_file() const {
    return path_ / "dashboard.url";
  }
  [[nodiscard]] const wire::KeyPair& scheduler_keys() const { return scheduler_keys_; }
  [[nodiscard]] const wire::KeyPair& member_keys() const { return member_keys_; }

  /// Returns what it wrote.
  [[nodiscard]] wire::ClusterFile write_cluster_file(std::vector<std::string> addresses) const;

 private:
  void lock();
  void load_keys(bool temporary);

  std::filesystem::path path_;
  Descriptor lock_;
  wire::KeyPair scheduler_keys_;
  wire::KeyPair member_keys_;
};

}  // namespace kernelcast::scheduler
