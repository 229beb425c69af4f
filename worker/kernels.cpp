#include "worker/kernels.hpp"

#include <algorithm>

#include "support/log.hpp"

namespace kernelcast::worker {

using wire::KernelState;

void Kernels::on_define(const wire::Define& definition) {
  const Kernel* known = find(definition.kernel);
  // One that is ready comes again after a runner has failed to load it.
  if (known != nullptr && (!known->ready || known->definition.id != definition.id)) {
    throw FormatError("the scheduler sent a definition twice");
  }
  ++counts_.definitions_received;
  if (known != nullptr) return prepare(known->definition.kernel, definition);

  Kernel* kept = find_kept(definition.id);
  if (kept == nullptr) {
    prepare(KernelRef{++last_number_}, definition);
    return drop_excess();
  }
  kept->ref = definition.kernel;
  numbers_[definition.kernel] = kept->definition.kernel;
  report(*kept, KernelState::received);
  if (kept->ready) report(*kept, KernelState::ready, kept->how, kept->libraries);
}

void Kernels::prepare(KernelRef number, const wire::Define& definition) {
  const Kernel& kernel = kernels_[number] = {.definition = {number, definition.id, definition.body},
                                             .ref = definition.kernel};
  numbers_[definition.kernel] = number;
  report(kernel, KernelState::received);
  compilers_.look_up(kernel.definition);
}

void Kernels::on_urge(KernelRef ref) {
  if (Kernel* kernel = find(ref)) kernel->urgent = true;
}

void Kernels::on_unheld(KernelRef ref) {
  if (const Kernel* kernel = find(ref)) let_go_(kernel->definition.kernel);
}

void Kernels::on_forget(KernelRef ref) {
  if (const Kernel* kernel = find(ref)) drop(kernel->definition.kernel);
}

std::optional<KernelRef> Kernels::find_ready(KernelRef ref) const {
  const auto number = numbers_.find(ref);
  if (number == numbers_.end() || !kernels_.at(number->second).ready) return std::nullopt;
  return number->second;
}

std::optional<KernelRef> Kernels::ref_of(KernelRef number) const {
  const auto found = kernels_.find(number);
  return found == kernels_.end() ? std::nullopt : found->second.ref;
}

Kernels::Kernel* Kernels::find(KernelRef ref) {
  const auto number = numbers_.find(ref);
  return number == numbers_.end() ? nullptr : &kernels_.at(number->second);
}

Kernels::Kernel* Kernels::find_kept(const Digest& id) {
  if (kernels_.size() == numbers_.size()) return nullptr;
  for (auto& [number, kernel] : kernels_) {
    if (!kernel.ref && kernel.definition.id == id) return &kernel;
  }
  return nullptr;
}

void Kernels::start_over() {
  numbers_.clear();
  for (auto& [number, kernel] : kernels_) {
    kernel.ref.reset();
    kernel.urgent = false;
  }
}

void Kernels::let_go_of_unnamed() {
  for (auto next = kernels_.begin(); next != kernels_.end();) {
    const auto& [number, kernel] = *next++;
    if (kernel.ref) continue;
    if (kernel.ready) {
      let_go_(number);
    } else {
      drop(number);
    }
  }
}

void Kernels::drop_excess() {
  for (auto next = kernels_.begin(); kernels_.size() > std::max(most_kept, numbers_.size());) {
    const auto& [number, kernel] = *next++;
    if (!kernel.ref) drop(number);
  }
}

void Kernels::drop(KernelRef number) {
  if (const auto ref = kernels_.at(number).ref) numbers_.erase(*ref);
  kernels_.erase(number);
  std::erase(to_build_, number);
  compilers_.drop(number);
  let_go_(number);
}

void Kernels::on_cache_hit(KernelRef number, const std::string& why, const Digest& libraries) {
  ++counts_.cache_loads;
  spans_.on_prepared(number, ref_of(number), SpanLog::Kind::cache_load, false);
  become_ready(number, "taken from its cache; last compiled: " + why, libraries);
}

void Kernels::on_cache_miss(KernelRef number) {
  if (kernels_.contains(number)) to_build_.push_back(number);
  build_next();
}

void Kernels::on_build_waiting(KernelRef number) {
  end_build(number);
  ++waiting_builds_;
  build_next();
}

void Kernels::end_build(KernelRef number) {
  if (building_ == number) {
    building_.reset();
  } else {
    --waiting_builds_;
  }
}

void Kernels::on_built(KernelRef number, bool compiled, const std::string& why,
                       const Digest& libraries) {
  end_build(number);
  if (compiled) {
    ++counts_.compilations;
    spans_.on_prepared(number, ref_of(number), SpanLog::Kind::compilation, false);
    become_ready(number, "compiled: " + why, libraries);
  } else {
    on_cache_hit(number, why, libraries);
  }
  build_next();
}

void Kernels::on_build_failed(KernelRef number, const std::string& reason, bool repeatable) {
  constexpr int most_interruptions = 2;
  end_build(number);
  spans_.on_prepared(number, ref_of(number), SpanLog::Kind::compilation, true);
  const auto kernel = kernels_.find(number);
  if (kernel != kernels_.end() && !repeatable &&
      ++kernel->second.interruptions < most_interruptions) {
    to_build_.push_front(number);
  } else {
    refuse(number, repeatable ? KernelState::declined : KernelState::interrupted, reason);
  }
  build_next();
}

void Kernels::on_unsuited(KernelRef number, const std::string& reason) {
  end_build(number);
  spans_.on_prepared(number, ref_of(number), SpanLog::Kind::compilation, true);
  refuse(number, KernelState::unsuited, reason);
  build_next();
}

void Kernels::refuse(KernelRef number, KernelState state, const std::string& reason) {
  const auto found = kernels_.find(number);
  if (found == kernels_.end()) return;
  const Kernel& kernel = found->second;
  log::warning("can't take kernel {}: {}", kernel.definition.id.hex().substr(0, 12), reason);
  report(kernel, state, reason);
  if (kernel.ref) numbers_.erase(*kernel.ref);
  kernels_.erase(found);
}

void Kernels::on_libraries_mixed(KernelRef number, const Digest& unique) {
  const auto kernel = kernels_.find(number);
  if (kernel != kernels_.end() && kernel->second.ready) {
    become_ready(number, "a library of it has since been replaced", unique);
  }
}

void Kernels::become_ready(KernelRef number, const std::string& how, const Digest& libraries) {
  const auto found = kernels_.find(number);
  if (found == kernels_.end()) return compilers_.drop(number);
  Kernel& kernel = found->second;
  kernel.definition.body = {};
  kernel.ready = true;
  kernel.how = how;
  kernel.libraries = libraries;
  report(kernel, KernelState::ready, how, libraries);
}

void Kernels::build_next() {
  if (building_ || waiting_builds_ == max_builds || to_build_.empty()) return;
  const auto next = std::ranges::max_element(to_build_, {}, [&](KernelRef number) {
    const Kernel& kernel = kernels_.at(number);
    return std::pair(kernel.urgent, kernel.ref.has_value());
  });
  building_ = *next;
  spans_.on_build_began(*next);
  compilers_.build(kernels_.at(*next).definition);
  to_build_.erase(next);
}

void Kernels::report(const Kernel& kernel, KernelState state, const std::string& reason,
                     const Digest& libraries) {
  if (kernel.ref) outbox_.add(wire::KernelReport{*kernel.ref, state, reason, counts_, libraries});
}

}  // namespace kernelcast::worker
