// A scheduler and workers on this host, which end when their client does, however it ends.
#pragma once

#include <filesystem>
#include <future>
#include <thread>

#include <kernelcast/types.hpp>

namespace kernelcast::detail {

class EmbeddedCluster {
 public:
  /// Returns once every worker has joined. Throws an ArgumentError or a ClusterError.
  explicit EmbeddedCluster(const ClusterOptions& options);
  EmbeddedCluster(const EmbeddedCluster&) = delete;
  EmbeddedCluster& operator=(const EmbeddedCluster&) = delete;
  /// Returns once its processes and files are gone.
  ~EmbeddedCluster();

  [[nodiscard]] const std::filesystem::path& cluster_file() const { return cluster_file_; }

 private:
  std::filesystem::path cluster_file_;
  std::promise<void> dismissal_;
  /// The programs end with the *thread* that started them, so that one lasts as long as this.
  std::thread parent_;
};

}  // namespace kernelcast::detail
