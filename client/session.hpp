// A connection to a cluster, for callers that learn a kernel's types at run time: the typed C++
// interface and the command line are both built on it.
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <variant>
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

/// One member of a job's results, or what was put. A map's is its rows, stacked or as a list,
/// whichever the input takes. Another session's job must be done, and is passed by value.
struct ResultOf {
  std::shared_ptr<Job> job;
  std::uint32_t member = 0;
  /// The compiler has found its element to be the input's own, whatever the names of its fields.
  bool same_element = false;
};

/// An argument of a call that has jobs among them.
struct Operand {
  std::variant<ValueView, ResultOf> value;
  std::uint8_t leading = 0;  ///< A ValueView's extra axes. A job's follow from its type.
};

/// A job goes whole to every row.
using MapOperand = std::variant<Column, ResultOf>;

/// Safe to use from many threads. Every call throws a ClusterError once the cluster is gone.
class Session {
 public:
  /// Throws a ClusterError that lists the addresses tried, or says what is wrong with the file.
  static std::unique_ptr<Session> connect(const std::filesystem::path& cluster_file,
                                          Waiter waiter = wait_plainly,
                                          const ConnectOptions& options = {});
  static std::unique_ptr<Session> embedded(const ClusterOptions& options,
                                           Waiter waiter = wait_plainly);

  Session(std::unique_ptr<EmbeddedCluster> cluster, const wire::Destination& destination,
          const std::filesystem::path& cache_dir, Waiter waiter = wait_plainly);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Cancels all that is unfinished, fetches the large results that are held and were never passed
  /// to a task, and ends an embedded cluster. It may be called again, and does nothing in a forked
  /// child.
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

  /// As above, with jobs among the arguments. Their types are checked here, and may have extra axes
  /// if it `broadcasts`. A job that has failed fails the new one, and throws nothing here.
  std::shared_ptr<Job> submit_linked(const std::shared_ptr<const RemoteKernel>& kernel,
                                     std::span<const Operand> arguments, const TaskOptions& options,
                                     bool broadcasts, Time began = Clock::now());
  /// `as_one_piece` is for a caller that has sized the map itself, as a BatchPacer does.
  std::shared_ptr<Job> map_linked(const std::shared_ptr<const RemoteKernel>& kernel,
                                  std::vector<MapOperand> arguments, std::int64_t rows,
                                  const TaskOptions& options, Time began = Clock::now(),
                                  bool as_one_piece = false);
  /// Copies the value, which the cluster keeps as long as the job lasts or a task needs it. The job
  /// is done at once. Waits while too much of earlier puts is still on its way.
  std::shared_ptr<Job> put(const Type& type, ValueView value);

  /// Makes a put of a large whole column, for a caller that will use it in many maps.
  void share_if_large(MapOperand& argument);

  /// Of all workers, as last heard.
  std::uint64_t slots();
  Status status();
  wire::Explanation explain(const KernelId& id);
  /// Ends the scheduler and its workers.
  void stop_cluster();

 private:
  friend class Links;

  Carrier& carrier() { return registry_->engine().carrier(); }
  std::shared_ptr<Job> put_packed(std::vector<Type> types,
                                  std::optional<std::vector<std::int64_t>> extents, Packed packed);
  /// Ends a job that was never started, since an input of it has failed.
  std::shared_ptr<Job> failed(std::shared_ptr<Job> job, const Failure& cause);
  std::shared_ptr<const RemoteKernel> own(const std::shared_ptr<const RemoteKernel>& kernel);

  Origin origin_;
  std::mutex closing_;
  std::unique_ptr<EmbeddedCluster> cluster_;
  std::shared_ptr<Registry> registry_;
};

}  // namespace kernelcast::detail
