// The finished tasks behind a client's values on the cluster, from which a lost one is made again.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_map>

#include "client/kept_task.hpp"
#include "client/offers.hpp"

namespace kernelcast::detail {

class RemoteKernel;

/// A value is live until it is retired, and from then on stays only while a task that is kept here
/// names it. What doesn't fit in the limit isn't kept, and nor is any task that depended on that.
/// So an endless chain gives way itself, and leaves other values' lineage alone.
class Lineage {
 public:
  struct Origin {
    /// The task that made the value, and its kernel. Both or neither.
    std::optional<KeptTask> task;
    const RemoteKernel* kernel = nullptr;
    std::optional<Bytes> content;      ///< Of a retired value, in place of a task.
    std::unique_ptr<Failure> failure;  ///< What came of making it again.
    bool live = true;
  };

  Lineage(Offers& offers, std::size_t most_bytes) : offers_(&offers), most_bytes_(most_bytes) {}

  /// The value and the task's inputs are live.
  void add(wire::TaskId value, const RemoteKernel& kernel, KeptTask task);
  /// The client has the content of this live value now.
  void drop_task(wire::TaskId value);
  /// Whether a task that is kept here names the value.
  [[nodiscard]] bool needs(wire::TaskId value) const;
  /// `content` is the value's own, if the client has that and the value is needed.
  void retire(wire::TaskId value, std::optional<Bytes> content);
  void clear();

  /// Null if nothing is known of it.
  Origin* find(wire::TaskId value);
  [[nodiscard]] std::size_t values() const { return nodes_.size(); }
  [[nodiscard]] std::size_t size_bytes() const { return size_bytes_; }
  [[nodiscard]] std::size_t most_bytes() const { return most_bytes_; }

 private:
  struct Node : Origin {
    std::size_t cost_bytes = 0;  ///< Of its task or its content.
  };

  struct Kernel {
    std::shared_ptr<const RemoteKernel> twin;
    std::size_t tasks = 0;
  };

  using Edge = std::pair<wire::TaskId, wire::TaskId>;  ///< An input, and a task that names it.

  Node& node_of(wire::TaskId value);
  const RemoteKernel* hold_kernel(const RemoteKernel& kernel);
  void release_kernel(wire::KernelRef ref);
  void remove_task(wire::TaskId value, Node& node);
  /// Draws all consequences for the values that have changed, without recursion.
  void prune();
  void review(wire::TaskId value);

  Offers* offers_;
  std::size_t most_bytes_;
  std::size_t size_bytes_ = 0;
  std::unordered_map<wire::TaskId, Node> nodes_;
  std::set<Edge> edges_;
  std::map<wire::KernelRef, Kernel> kernels_;
  std::vector<wire::TaskId> changed_;
};

}  // namespace kernelcast::detail
