// What becomes of a worker's tasks when its connection ends, or when it leaves.
#include <algorithm>

#include "worker/slots.hpp"

namespace kernelcast::worker {

std::vector<wire::Remnant> Slots::start_over() {
  queue_.take_all();
  std::map<ValueId, std::uint32_t> threads;
  for (SlotIndex index = 0; index < slots_.size(); ++index) {
    for (Task& task : slots_[index].unreported()) {
      if (task.cancelled) continue;
      task.remnant = true;
      unclaimed_.try_emplace(task.result());
      threads[task.result()] = task.threads;
    }
    if (!slots_[index].unreported().empty()) seal(index);
  }

  std::vector<wire::Remnant> remnants;
  std::vector<ValueId> needless;
  for (const auto& [name, ending] : unclaimed_) {
    if (values_.find(name) != nullptr) {
      needless.push_back(name);
    } else {
      remnants.push_back({.value = name, .slots = ending ? 0 : threads[name]});
    }
  }
  for (const ValueId& name : needless) cancel(name.client, {&name.task, 1});
  return remnants;
}

void Slots::on_claim(const wire::Claim& claim) {
  auto remnant = unclaimed_.extract(claim.task);
  if (!remnant) return send_back(claim.task, claim.attempt);
  if (std::optional<Ending>& ending = remnant.mapped()) {
    ending->result.payload = ending->payload.span();
    return send_result(claim.task, claim.attempt, ending->result, ending->queued_s);
  }
  for (Slot& slot : slots_) {
    for (Task& task : slot.unreported()) {
      if (task.remnant && task.result() == claim.task) task.attempt = claim.attempt;
    }
  }
}

bool Slots::take_for_remnant(const Task& task) {
  if (!unclaimed_.contains(task.result())) return false;
  // The scheduler never hears of a result before those of its inputs.
  if (!values_.has_inputs_of(task)) {
    cancel(task.client, {&task.id, 1});
    return false;
  }
  on_claim({task.result(), task.attempt});
  return true;
}

void Slots::on_free(const wire::Free& head, ByteSpan records) {
  std::vector<wire::TaskId> ids;
  for (ByteReader reader(records); !unclaimed_.empty() && !reader.done();) {
    const auto id = reader.get<wire::TaskId>();
    if (unclaimed_.contains({head.client, id})) ids.push_back(id);
  }
  std::ranges::sort(ids);
  cancel(head.client, ids);
}

void Slots::report_remnant(const Task& task, const Runners::Result& result, float queued_s) {
  if (result.skipped) return give_up(task);
  const auto remnant = unclaimed_.find(task.result());
  if (remnant == unclaimed_.end()) {
    return send_result(task.result(), task.attempt, result, queued_s);
  }
  remnant->second = Ending{result, Bytes::copy_of(result.payload), queued_s};
}

void Slots::give_up(const Task& task) {
  if (unclaimed_.erase(task.result()) == 0) send_back(task.result(), task.attempt);
}

void Slots::retire() { retiring_ = true; }

bool Slots::busy() const {
  return !queue_.empty() || !unclaimed_.empty() ||
         std::ranges::any_of(
             slots_, [](const Slot& slot) { return slot.reported < slot.batch.tasks.size(); });
}

void Slots::drop_tasks() {
  for (SlotIndex index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    if (slot.unreported().empty()) continue;
    seal(index);
    for (Task& task : slot.unreported()) task.cancelled = true;
    if (!slot.unreported().empty() && slot.phase != Phase::killed) kill(index);
  }
  queue_.take_all();
  unclaimed_.clear();
  values_.held() = {};
}

}  // namespace kernelcast::worker
