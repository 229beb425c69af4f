// A worker's simulated compiler and cache.
#pragma once

#include <map>
#include <set>

#include "simulator/process.hpp"
#include "worker/kernels.hpp"

namespace kernelcast::simulator {

class Compilers final : public worker::Compilers {
 public:
  Compilers(World& world, Process& process, const WorkerPlan& plan)
      : world_(world), process_(process), plan_(plan) {}

  void answer_to(worker::Kernels& kernels) { kernels_ = &kernels; }
  /// Which of the scenario's kernels a runner gets if it loads this one now.
  [[nodiscard]] std::size_t code_of(wire::KernelRef kernel) const;
  /// A scheduler has sent Forget, so that compiling again is no fault.
  void excuse() { compiled_.clear(); }

 private:
  void look_up(const wire::Define& definition) override;
  void build(const wire::Define& definition) override;
  void drop(wire::KernelRef kernel) override { code_.erase(kernel); }
  void end_build(wire::KernelRef number, const Digest& id);

  World& world_;
  Process& process_;
  const WorkerPlan& plan_;
  worker::Kernels* kernels_ = nullptr;
  std::map<wire::KernelRef, std::size_t> code_;
  std::set<Digest> compiled_;
  bool was_interrupted_ = false;
};

}  // namespace kernelcast::simulator
