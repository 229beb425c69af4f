// The worker's decisions about definitions: look in the cache, else compile, one at a time.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include "wire/envelope.hpp"
#include "worker/host.hpp"

namespace kernelcast::worker {

class Kernels {
 public:
  Kernels(Compilers& compilers, wire::Outbox& outbox) : compilers_(compilers), outbox_(outbox) {}

  void on_define(const wire::Define& definition);
  void on_urge(KernelRef ref);
  void on_forget(KernelRef ref);

  // These five may come for a kernel that has been forgotten meanwhile.

  /// `why` is how its code came to be compiled, and `libraries` is as in a KernelReport.
  void on_cache_hit(KernelRef ref, const std::string& why, const Digest& libraries);
  void on_cache_miss(KernelRef ref);
  /// Another process is compiling it, which leaves this one free for the next.
  void on_build_waiting(KernelRef ref);
  /// `compiled` is false if another process put the code in the cache meanwhile.
  void on_built(KernelRef ref, bool compiled, const std::string& why, const Digest& libraries);
  /// `repeatable` is whether it would fail again.
  void on_build_failed(KernelRef ref, const std::string& reason, bool repeatable);

  /// Runners may now have different versions of a ready kernel's libraries. Its results must not be
  /// memoized as those of either, so the scheduler gets a digest that no version has.
  void on_libraries_mixed(KernelRef ref, const Digest& unique);

  [[nodiscard]] bool ready(KernelRef ref) const;

 private:
  struct Kernel {
    wire::Define definition;
    bool ready = false;
    bool urgent = false;
    int interruptions = 0;
  };

  void become_ready(KernelRef ref, const std::string& how, const Digest& libraries);
  void end_build(KernelRef ref);
  void build_next();
  void report(KernelRef ref, wire::KernelState state, const std::string& reason = {},
              const Digest& libraries = {});

  Compilers& compilers_;
  wire::Outbox& outbox_;
  std::unordered_map<KernelRef, Kernel> kernels_;
  std::deque<KernelRef> to_build_;
  std::optional<KernelRef> building_;
  std::size_t waiting_builds_ = 0;
  wire::WorkerCounts counts_;
};

}  // namespace kernelcast::worker
