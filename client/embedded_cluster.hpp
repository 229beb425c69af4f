// A scheduler and workers on this host, which end when their client does, however it ends.
#pragma once

#include <filesystem>
#include <thread>
#include <utility>

#include <kernelcast/types.hpp>

#include "client/waiting.hpp"
#include "support/files.hpp"

namespace kernelcast::detail {

/// A worker that dies is replaced. If they keep dying, the cluster stops, so that futures fail.
class EmbeddedCluster {
 public:
  /// Returns once every worker has joined. Throws an ArgumentError or a ClusterError.
  explicit EmbeddedCluster(const ClusterOptions& options, Waiter waiter = wait_plainly);
  EmbeddedCluster(const EmbeddedCluster&) = delete;
  EmbeddedCluster& operator=(const EmbeddedCluster&) = delete;
  /// Returns once its processes and files are gone.
  ~EmbeddedCluster();

  [[nodiscard]] const std::filesystem::path& cluster_file() const { return cluster_file_; }

 private:
  void dismiss();

  std::filesystem::path cluster_file_;
  std::pair<Descriptor, Descriptor> dismissal_;
  /// The programs end with the *thread* that started them, so that one lasts as long as this.
  std::thread parent_;
};

}  // namespace kernelcast::detail
