#include "simulator/scenario.hpp"

#include <algorithm>

namespace kernelcast::simulator {
namespace {

KernelPlan draw_kernel(Dice& dice, std::size_t index) {
  using enum KernelPlan::Fate;
  const std::string name = "k" + std::to_string(index);
  KernelPlan kernel{.body = Bytes::copy_of(bytes_of("the body of " + name))};
  kernel.identity = {digest_of(kernel.body.span()), name};
  if (index > 0 && dice.percent(15)) kernel.fate = dice.one_of({declined, suits_first_worker});
  kernel.usual_length = dice.one_of<std::uint8_t>({0, 0, 1, 1, 2});
  return kernel;
}

std::string draw_host(Dice& dice) {
  return std::string(dice.one_of<std::string_view>({scheduler_host, "a", "a", "b", "c", "d"}));
}

Habits draw_habits(Dice& dice) {
  const auto often = [&](std::size_t most) { return dice.percent(35) ? 0 : dice.between(1, most); };
  return {.links = often(90),
          .large = often(70),
          .memoized = dice.percent(50) ? 0 : often(60),
          .misconduct = often(15),
          .poison = dice.percent(75) ? 0 : often(6),
          .long_tasks = often(15),
          .options = often(40),
          .puts = often(20),
          .maps = often(15),
          .chains = often(8),
          .cancels = often(15),
          .drops = often(40),
          .requests = often(12)};
}

}  // namespace

Scenario::Scenario(Dice& dice) : acts_per_client(dice.between(3, 40)), habits(draw_habits(dice)) {
  for (std::size_t left = dice.between(1, 4); left > 0; --left) {
    kernels.push_back(draw_kernel(dice, kernels.size()));
  }
  for (std::size_t left = dice.between(1, 4); left > 0; --left) {
    workers.push_back({workers.size(), draw_host(dice), dice.one_of({1U, 2U, 2U, 3U}),
                       dice.percent(80), dice.percent(50)});
  }
  client_hosts.resize(dice.one_of({1, 1, 2, 3}));
  for (std::string& host : client_hosts) host = draw_host(dice);
  if (dice.percent(25)) limits.window_bytes = dice.between(2000, 6000);
  if (dice.percent(15)) limits.resident_kernels = dice.between(1, 2);
  if (dice.percent(15)) limits.unheld_kernels = 0;
  if (dice.percent(15)) lineage_bytes = dice.one_of<std::size_t>({0, 2000, 300'000});
  most_latency = dice.one_of<Duration>({100us, 1ms, 30ms});
  longest_pause = dice.one_of<Duration>({200us, 20ms, 20ms, 3s});
}

std::size_t Scenario::kernel_with(const Digest& id) const {
  const auto has_id = [&](const KernelPlan& kernel) { return kernel.identity.id == id; };
  return static_cast<std::size_t>(std::ranges::find_if(kernels, has_id) - kernels.begin());
}

std::uint32_t Scenario::least_slots() const {
  return std::ranges::min(workers, {}, &WorkerPlan::slots).slots;
}

}  // namespace kernelcast::simulator
