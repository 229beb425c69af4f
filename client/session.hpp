// A connection to a cluster, for callers that learn a kernel's types at run time: the typed C++
// interface and the command line are both built on it.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include <kernelcast/source.hpp>
#include <kernelcast/types.hpp>

#include "client/job.hpp"
#include "client/registry.hpp"
#include "support/origin.hpp"

namespace kernelcast::detail {

class EmbeddedCluster;

/// The file that KERNELCAST_CLUSTER names, if it names one.
std::optional<std::filesystem::path> cluster_from_environment();

/// Safe to use from many threads. Every call throws a ClusterError once the cluster is gone.
class Session {
 public:
  /// Throws a ClusterError that lists the addresses tried, or says what is wrong with the file.
  static std::unique_ptr<Session> connect(const std::filesystem::path& cluster_file,
                                          Waiter waiter = wait_plainly);
  static std::unique_ptr<Session> embedded(const ClusterOptions& options,
                                           Waiter waiter = wait_plainly);

  Session(std::unique_ptr<EmbeddedCluster> cluster, const std::filesystem::path& cluster_file,
          const std::filesystem::path& cache_dir, Waiter waiter = wait_plainly);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Cancels all that is unfinished, and ends an embedded cluster. It may be called again, and does
  /// nothing in a forked child.
  void close();

  Registry& registry() { return *registry_; }

  /// `arguments` have exactly the types of `kernel->inputs()`. Throws an ArgumentError if their
  /// number or their extents are wrong. The kernel may come from another session. `leading` is
  /// empty, or else the arguments broadcast as in `Caller::call_broadcast`.
  std::shared_ptr<Job> submit(const std::shared_ptr<const RemoteKernel>& kernel,
                              std::span<const ValueView> arguments, const TaskOptions& options,
                              std::span<const std::uint8_t> leading = {},
                              Time began = Clock::now());
  /// Likewise, with a column for each input: whole, or of `rows` rows, which may be none. A row
  /// whose own extents are wrong fails alone.
  std::shared_ptr<Job> map(const std::shared_ptr<const RemoteKernel>& kernel,
                           std::vector<Column> arguments, std::int64_t rows,
                           const TaskOptions& options, Time began = Clock::now());

  Status status();
  wire::Explanation explain(const KernelId& id);
  /// Ends the scheduler and its workers.
  void stop_cluster();

 private:
  std::shared_ptr<const RemoteKernel> own(const std::shared_ptr<const RemoteKernel>& kernel);

  Origin origin_;
  std::mutex closing_;
  std::unique_ptr<EmbeddedCluster> cluster_;
  std::shared_ptr<Registry> registry_;
};

}  // namespace kernelcast::detail
