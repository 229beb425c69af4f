#include "simulator/compilers.hpp"

#include <algorithm>

namespace kernelcast::simulator {

std::size_t Compilers::code_of(wire::KernelRef kernel) const {
  const auto found = code_.find(kernel);
  if (found == code_.end()) fail(Promise::consistent, "a runner is to load code that has gone");
  return found->second;
}

void Compilers::look_up(const wire::Define& definition) {
  process_.after(world_.dice.span(50us, 2ms),
                 [this, number = definition.kernel, id = definition.id] {
                   process_.stir();
                   if (!plan_.has_disk_cache || !world_.disks.compiled.contains({plan_.host, id})) {
                     return kernels_->on_cache_miss(number);
                   }
                   code_[number] = world_.scenario.kernel_with(id);
                   kernels_->on_cache_hit(number, "", {});
                 });
}

void Compilers::build(const wire::Define& definition) {
  const std::size_t index = world_.scenario.kernel_with(definition.id);
  const auto has_it = [&](const auto& code) { return code.second == index; };
  if (compiled_.contains(definition.id) || std::ranges::any_of(code_, has_it)) {
    fail(Promise::once, fmt::format("{} compiles k{} again", process_.name(), index));
  }
  const Duration time = world_.dice.span(100us, world_.dice.percent(10) ? 3000ms : 10ms);
  process_.after(time, [this, number = definition.kernel, id = definition.id] {
    end_build(number, id);
    process_.stir();
  });
}

void Compilers::end_build(wire::KernelRef number, const Digest& id) {
  const std::size_t index = world_.scenario.kernel_with(id);
  const KernelPlan::Fate fate = world_.scenario.kernels[index].fate;
  if (fate == KernelPlan::Fate::declined) return kernels_->on_build_failed(number, "no", true);
  if (fate == KernelPlan::Fate::suits_first_worker && plan_.index != 0) {
    world_.count("kernel unsuited");
    return kernels_->on_unsuited(number, "its CPU is too old");
  }
  if (world_.dice.percent(3) && !std::exchange(was_interrupted_, true)) {
    return kernels_->on_build_failed(number, "its compiler was killed", false);
  }
  if (plan_.has_disk_cache && fate == KernelPlan::Fate::compiles) {
    world_.disks.compiled.emplace(plan_.host, id);
  }
  code_[number] = index;
  kernels_->on_built(number, true, "", {});
  // It is dropped at once if it was forgotten meanwhile.
  if (code_.contains(number)) compiled_.insert(id);
}

}  // namespace kernelcast::simulator
