// The worker's decisions about definitions: look in the cache, else compile, one at a time.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "wire/envelope.hpp"
#include "worker/host.hpp"
#include "worker/span_log.hpp"

namespace kernelcast::worker {

/// A scheduler's `ref` for a kernel means nothing on the next connection. So each kernel also has
/// a `number`, which is never reused, and by which compilers and runners know it.
class Kernels {
 public:
  /// Beyond so many in all, the oldest that the present scheduler hasn't named are dropped.
  static constexpr std::size_t most_kept = 1024;

  /// `let_go` is that of Runners.
  Kernels(Compilers& compilers, wire::Outbox& outbox, SpanLog& spans,
          std::function<void(KernelRef)> let_go)
      : compilers_(compilers), outbox_(outbox), spans_(spans), let_go_(std::move(let_go)) {}

  void on_define(const wire::Define& definition);
  void on_urge(KernelRef ref);
  void on_unheld(KernelRef ref);
  void on_forget(KernelRef ref);
  /// Its number, if it is ready.
  [[nodiscard]] std::optional<KernelRef> find_ready(KernelRef ref) const;
  /// Empty unless the present scheduler has named it.
  [[nodiscard]] std::optional<KernelRef> ref_of(KernelRef number) const;
  [[nodiscard]] bool compiling() const { return building_ || waiting_builds_ > 0; }

  /// Forgets every `ref`. Kernels are kept for a Define of the same ID, and builds go on.
  void start_over();
  /// Of kept kernels that no Define has come for. Only their code stays.
  void let_go_of_unnamed();

  // These six may come for a kernel that has been forgotten meanwhile.

  /// `why` is how its code came to be compiled, and `libraries` is as in a KernelReport.
  void on_cache_hit(KernelRef number, const std::string& why, const Digest& libraries);
  void on_cache_miss(KernelRef number);
  /// Another process is compiling it, which leaves this one free for the next.
  void on_build_waiting(KernelRef number);
  /// `compiled` is false if another process put the code in the cache meanwhile.
  void on_built(KernelRef number, bool compiled, const std::string& why, const Digest& libraries);
  /// `repeatable` is whether it would fail again.
  void on_build_failed(KernelRef number, const std::string& reason, bool repeatable);
  /// Its build failed, and it needs a higher CPU level than this worker's.
  void on_unsuited(KernelRef number, const std::string& reason);

  /// Runners may now have different versions of a ready kernel's libraries. Its results must not be
  /// memoized as those of either, so the scheduler gets a digest that no version has.
  void on_libraries_mixed(KernelRef number, const Digest& unique);

 private:
  struct Kernel {
    wire::Define definition;       ///< Under its number. Has no body once it is ready.
    std::optional<KernelRef> ref;  ///< Empty while the present scheduler hasn't named it.
    bool ready = false;
    bool urgent = false;
    int interruptions = 0;
    std::string how;  ///< The `reason` in its report, once it is ready.
    Digest libraries;
  };

  /// Null if the scheduler has no such kernel here.
  Kernel* find(KernelRef ref);
  Kernel* find_kept(const Digest& id);
  void prepare(KernelRef number, const wire::Define& definition);
  void drop(KernelRef number);
  void drop_excess();
  void become_ready(KernelRef number, const std::string& how, const Digest& libraries);
  void refuse(KernelRef number, wire::KernelState state, const std::string& reason);
  void end_build(KernelRef number);
  void build_next();
  void report(const Kernel& kernel, wire::KernelState state, const std::string& reason = {},
              const Digest& libraries = {});

  Compilers& compilers_;
  wire::Outbox& outbox_;
  SpanLog& spans_;
  std::function<void(KernelRef)> let_go_;
  std::map<KernelRef, Kernel> kernels_;               ///< By number, so the oldest is first.
  std::unordered_map<KernelRef, KernelRef> numbers_;  ///< By ref.
  std::uint32_t last_number_ = 0;
  std::deque<KernelRef> to_build_;
  std::optional<KernelRef> building_;
  std::size_t waiting_builds_ = 0;
  wire::WorkerCounts counts_;
};

}  // namespace kernelcast::worker
