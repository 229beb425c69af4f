#include "worker/kernels.hpp"

#include <algorithm>

namespace kernelcast::worker {

using wire::KernelState;

void Kernels::on_define(const wire::Define& definition) {
  if (!kernels_.emplace(definition.kernel, Kernel{definition}).second) {
    throw FormatError("the scheduler sent a definition twice");
  }
  ++counts_.definitions_received;
  report(definition.kernel, KernelState::received);
  compilers_.look_up(definition);
}

void Kernels::on_urge(KernelRef ref) {
  if (const auto found = kernels_.find(ref); found != kernels_.end()) found->second.urgent = true;
}

void Kernels::on_cache_hit(KernelRef ref) {
  ++counts_.cache_loads;
  become_ready(ref);
}

void Kernels::on_cache_miss(KernelRef ref) {
  to_build_.push_back(ref);
  build_next();
}

void Kernels::on_built(KernelRef ref, bool compiled) {
  building_ = false;
  ++(compiled ? counts_.compilations : counts_.cache_loads);
  become_ready(ref);
  build_next();
}

void Kernels::on_build_failed(KernelRef ref, const std::string& reason, bool repeatable) {
  constexpr int most_interruptions = 2;
  building_ = false;
  if (!repeatable && ++kernels_.at(ref).interruptions < most_interruptions) {
    to_build_.push_front(ref);
  } else {
    kernels_.erase(ref);
    report(ref, repeatable ? KernelState::declined : KernelState::interrupted, reason);
  }
  build_next();
}

bool Kernels::ready(KernelRef ref) const {
  const auto found = kernels_.find(ref);
  return found != kernels_.end() && found->second.ready;
}

void Kernels::become_ready(KernelRef ref) {
  kernels_.at(ref) = {.ready = true};
  report(ref, KernelState::ready);
}

void Kernels::build_next() {
  if (building_ || to_build_.empty()) return;
  auto next =
      std::ranges::find_if(to_build_, [&](KernelRef ref) { return kernels_.at(ref).urgent; });
  if (next == to_build_.end()) next = to_build_.begin();
  building_ = true;
  compilers_.build(kernels_.at(*next).definition);
  to_build_.erase(next);
}

void Kernels::report(KernelRef ref, KernelState state, const std::string& reason) {
  outbox_.add(wire::KernelReport{ref, state, reason, counts_});
}

}  // namespace kernelcast::worker
