#include "worker/kernels.hpp"

#include <algorithm>

#include "support/log.hpp"

namespace kernelcast::worker {

using wire::KernelState;

void Kernels::on_define(const wire::Define& definition) {
  // One that is ready comes again after a runner has failed to load it.
  if (kernels_.contains(definition.kernel) && !ready(definition.kernel)) {
    throw FormatError("the scheduler sent a definition twice");
  }
  kernels_[definition.kernel] = {definition};
  ++counts_.definitions_received;
  report(definition.kernel, KernelState::received);
  compilers_.look_up(definition);
}

void Kernels::on_urge(KernelRef ref) {
  if (const auto found = kernels_.find(ref); found != kernels_.end()) found->second.urgent = true;
}

void Kernels::on_forget(KernelRef ref) {
  kernels_.erase(ref);
  std::erase(to_build_, ref);
  compilers_.drop(ref);
}

void Kernels::on_cache_hit(KernelRef ref, const std::string& why, const Digest& libraries) {
  ++counts_.cache_loads;
  become_ready(ref, "taken from its cache; last compiled: " + why, libraries);
}

void Kernels::on_cache_miss(KernelRef ref) {
  if (kernels_.contains(ref)) to_build_.push_back(ref);
  build_next();
}

void Kernels::on_build_waiting(KernelRef ref) {
  end_build(ref);
  ++waiting_builds_;
  build_next();
}

void Kernels::end_build(KernelRef ref) {
  if (building_ == ref) {
    building_.reset();
  } else {
    --waiting_builds_;
  }
}

void Kernels::on_built(KernelRef ref, bool compiled, const std::string& why,
                       const Digest& libraries) {
  end_build(ref);
  if (compiled) {
    ++counts_.compilations;
    become_ready(ref, "compiled: " + why, libraries);
  } else {
    on_cache_hit(ref, why, libraries);
  }
  build_next();
}

void Kernels::on_build_failed(KernelRef ref, const std::string& reason, bool repeatable) {
  constexpr int most_interruptions = 2;
  end_build(ref);
  const auto kernel = kernels_.find(ref);
  if (kernel == kernels_.end()) return build_next();
  if (!repeatable && ++kernel->second.interruptions < most_interruptions) {
    to_build_.push_front(ref);
  } else {
    log::warning("can't take kernel {}: {}", kernel->second.definition.id.hex().substr(0, 12),
                 reason);
    kernels_.erase(kernel);
    report(ref, repeatable ? KernelState::declined : KernelState::interrupted, reason);
  }
  build_next();
}

void Kernels::on_libraries_mixed(KernelRef ref, const Digest& unique) {
  if (ready(ref))
    report(ref, KernelState::ready, "a library of it has since been replaced", unique);
}

bool Kernels::ready(KernelRef ref) const {
  const auto found = kernels_.find(ref);
  return found != kernels_.end() && found->second.ready;
}

void Kernels::become_ready(KernelRef ref, const std::string& how, const Digest& libraries) {
  if (const auto kernel = kernels_.find(ref); kernel != kernels_.end()) {
    kernel->second = {.ready = true};
  } else {
    compilers_.drop(ref);
  }
  report(ref, KernelState::ready, how, libraries);
}

void Kernels::build_next() {
  if (building_ || waiting_builds_ == max_builds || to_build_.empty()) return;
  auto next =
      std::ranges::find_if(to_build_, [&](KernelRef ref) { return kernels_.at(ref).urgent; });
  if (next == to_build_.end()) next = to_build_.begin();
  building_ = *next;
  compilers_.build(kernels_.at(*next).definition);
  to_build_.erase(next);
}

void Kernels::report(KernelRef ref, KernelState state, const std::string& reason,
                     const Digest& libraries) {
  outbox_.add(wire::KernelReport{ref, state, reason, counts_, libraries});
}

}  // namespace kernelcast::worker
