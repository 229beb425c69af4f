#include "worker/batch_builder.hpp"

#include <algorithm>
#include <ranges>

namespace kernelcast::worker {
namespace {

/// So that a value with very many dependants takes no longer than another.
constexpr std::size_t most_candidates = 4;

}  // namespace

bool BatchBuilder::fits(const Task& task, std::uint64_t budget_ns) const {
  std::size_t copied_bytes = 0;
  std::size_t new_blobs = 0;
  for (const wire::Reference& reference : task.references) {
    if (places_.contains(task.named_by(reference))) continue;
    const Values::Value* value = values_.find(task.named_by(reference));
    if (value == nullptr) return false;
    copied_bytes += value->content.size();
    if (value->place == Place::shelf) ++new_blobs;
  }
  if (batch_.tasks.empty()) return true;
  return batch_.tasks.size() < max_batch_tasks && task.shares_batch() &&
         batch_.tasks.front().shares_batch() &&
         cost_ns_ + wire::queue_cost_ns(task.cost_ns, copied_bytes) <= budget_ns &&
         (new_blobs == 0 || blobs_ + new_blobs <= max_batch_blobs) &&
         (kernels_.size() < max_batch_kernels ||
          std::ranges::find(kernels_, task.kernel) != kernels_.end());
}

void BatchBuilder::add(Task&& task) {
  cost_ns_ += task.cost_ns;
  if (std::ranges::find(kernels_, task.kernel) == kernels_.end()) kernels_.push_back(task.kernel);
  for (const wire::Reference& reference : task.references) {
    const Input& input =
        batch_.inputs[batch_.uses.emplace_back(input_for(task.named_by(reference)))];
    if (input.place == Place::batch) batch_.tasks[input.maker].feeds = task.follows = true;
  }
  batch_.tasks.push_back(std::move(task));
}

std::uint32_t BatchBuilder::input_for(ValueId name) {
  const auto [place, is_new] =
      places_.try_emplace(name, static_cast<std::uint32_t>(batch_.inputs.size()));
  if (is_new) {
    const Values::Value& value = *values_.find(name);
    batch_.inputs.push_back({name, value.place, value.content});
    cost_ns_ = wire::queue_cost_ns(cost_ns_, value.content.size());
    if (value.place == Place::shelf) ++blobs_;
  }
  return place->second;
}

void BatchBuilder::add_followers(std::uint64_t budget_ns, Time now) {
  HeldTasks& held = values_.held();
  for (std::uint32_t maker = 0; maker < batch_.tasks.size() && !held.empty(); ++maker) {
    const ValueId name = batch_.tasks[maker].result();
    const HeldTasks::Waiters* waiters = held.waiting_for(name);
    if (waiters == nullptr) continue;
    places_[name] = static_cast<std::uint32_t>(batch_.inputs.size());
    batch_.inputs.push_back({.name = name, .place = Place::batch, .maker = maker});
    const Task* candidate = first_that_fits(*waiters, budget_ns);
    if (candidate == nullptr) continue;
    if (auto follower = held.take(candidate->result())) {
      follower->due = now;
      add(std::move(*follower));
    }
  }
}

const Task* BatchBuilder::first_that_fits(const HeldTasks::Waiters& waiters,
                                          std::uint64_t budget_ns) const {
  for (const Task* task : waiters | std::views::take(most_candidates)) {
    if (fits(*task, budget_ns)) return task;
  }
  return nullptr;
}

}  // namespace kernelcast::worker
