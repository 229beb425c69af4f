// A worker's simulated runners. They go on while the worker itself is suspended.
#pragma once

#include <map>

#include "simulator/compilers.hpp"
#include "simulator/depot.hpp"
#include "worker/slots.hpp"

namespace kernelcast::simulator {

class Runners final : public worker::Runners {
 public:
  using SlotIndex = worker::SlotIndex;

  Runners(World& world, Process& process, const Compilers& compilers, const Depot& depot)
      : world_(world), process_(process), compilers_(compilers), depot_(depot) {}

  void launch(SlotIndex count, worker::Slots& slots);
  /// As the system does when it lacks memory.
  void kill_any();
  void clear() { runners_.clear(); }
  [[nodiscard]] bool any_busy() const;
  /// Whether a task has killed the worker.
  [[nodiscard]] bool poisoned() const { return poisoned_; }

 private:
  /// An input's fingerprint, or the earlier call of the batch that makes it.
  struct Operand {
    std::uint64_t fingerprint = 0;
    std::optional<std::size_t> maker{};
  };

  struct Call {
    wire::ValueId name;
    std::vector<Errand> errands{};
    std::vector<Operand> operands{};
    std::uint32_t rows = 0;
    std::uint32_t threads = 1;
    bool timed = false;
    Result result{};
    Bytes payload{};
  };

  struct Runner {
    std::uint64_t life = 0;  ///< Tells it from the others that had its slot.
    bool dead = false;
    std::vector<Call> calls{};
    std::size_t allowed = 0;
    std::size_t started = 0;
    std::size_t finished = 0;
    Time since{};
    std::map<wire::KernelRef, std::size_t> loaded{};

    [[nodiscard]] bool busy() const { return !dead && started > finished; }
  };

  void start(SlotIndex slot, const worker::Batch& batch) override;
  std::size_t seal(SlotIndex slot) override;
  std::size_t started(SlotIndex slot) override { return runners_[slot].started; }
  std::optional<Time> running_since(SlotIndex slot) override;
  std::optional<Result> result(SlotIndex slot, std::size_t index) override;
  std::string last_output(SlotIndex /*slot*/) override { return {}; }
  void kill(SlotIndex slot) override;
  void let_go(wire::KernelRef /*kernel*/) override {}

  Call call_for(const worker::Task& task, const worker::Batch& batch, std::size_t first_use) const;
  /// Unless that runner has died by then.
  void in_runner(SlotIndex slot, Duration delay, Action action);
  void report_idle(SlotIndex slot);
  void begin_call(SlotIndex slot);
  void end_call(SlotIndex slot, std::optional<Errand> culprit);
  void compute(Call& call, const Runner& runner);
  void die(SlotIndex slot, bool by_accident);

  World& world_;
  Process& process_;
  const Compilers& compilers_;
  const Depot& depot_;
  worker::Slots* slots_ = nullptr;
  std::vector<Runner> runners_;
  int idle_kills_ = 0;
  bool poisoned_ = false;
};

/// The message of a runner's crash, as opposed to a task's conviction.
constexpr std::string_view crash_message = "crashed its runner";

}  // namespace kernelcast::simulator
