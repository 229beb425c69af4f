// How one session's kernels come to be: defined, bound or found, and then held on its cluster.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>

#include "client/engine.hpp"
#include "client/remote_kernel.hpp"
#include "kernel_registry/definer.hpp"

namespace kernelcast::detail {

/// Shared by a session and its kernels, which may outlive it. Safe to use from many threads.
class Registry : public std::enable_shared_from_this<Registry> {
 public:
  /// Connects, as Engine does.
  Registry(const wire::Destination& destination, const std::filesystem::path& cache_dir,
           Waiter waiter)
      : engine_(destination, waiter), definer_(cache_dir) {}

  Engine& engine() { return engine_; }
  Definer& definer() { return definer_; }

  /// The scheduler holds the definition as long as the kernel lasts. The first time, this returns
  /// once it has it, uploading it if nobody has.
  std::shared_ptr<const RemoteKernel> add(Definition definition, bool labels_conflict = false);
  /// By a published name, or a unique prefix of its ID. Throws an ArgumentError if there is none.
  std::shared_ptr<const RemoteKernel> find(const std::string& reference);

  /// Keeps it on the cluster under this name, in place of any other.
  void publish(const Definition& definition, const std::string& name);

 private:
  std::shared_ptr<const RemoteKernel> offer(Definition definition, bool labels_conflict, bool wait);

  Engine engine_;
  Definer definer_;
  std::mutex mutex_;
  std::set<KernelId> confirmed_;  ///< Lately. If one has expired since, it is uploaded meanwhile.
};

}  // namespace kernelcast::detail
