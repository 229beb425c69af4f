// How tasks end on a worker: their results, and whom to blame when a runner dies.
#include <algorithm>

#include <fmt/core.h>

#include "worker/excerpt.hpp"
#include "worker/slots.hpp"

namespace kernelcast::worker {
namespace {

constexpr int most_false_starts = 3;

}  // namespace

void Slots::report_finished(SlotIndex index) {
  Slot& slot = slots_[index];
  while (slot.reported < slot.batch.tasks.size()) {
    const auto result = runners_.result(index, slot.reported);
    if (!result) break;
    report(index, *result);
  }
}

void Slots::report(SlotIndex index, const Runners::Result& result) {
  Slot& slot = slots_[index];
  Task& task = slot.batch.tasks[slot.reported++];
  const float queued_s = seconds_between(task.arrived, slot.batch_began) + slot.reported_run_s;
  if (!result.skipped) {
    spans_.on_ended(index, task, slot.batch_began, slot.reported_run_s, result.run_s,
                    result.outcome == wire::Outcome::failure && !task.cancelled);
  }
  slot.reported_run_s += result.run_s;
  if (task.cancelled) return;
  if (task.remnant) return report_remnant(task, result, queued_s);
  // The scheduler never hears of a result before those of its inputs, of which one may be dropped.
  if (task.follows && (result.skipped || !values_.has_inputs_of(task))) {
    return requeue(std::move(task));
  }
  pacer_.on_result(task.cost_ns,
                   result.outcome == wire::Outcome::value && queue_.surely_has_like(task));
  send_result(task.result(), task.attempt, result, queued_s, task.feeds);
}

void Slots::send_result(ValueId name, std::uint16_t attempt, const Runners::Result& result,
                        float queued_s, bool feeds) {
  const bool kept = values_.on_result(name, feeds, result);
  outbox_.add(wire::Results{name.client}, wire::ResultRecord{.task = name.task,
                                                             .attempt = attempt,
                                                             .outcome = result.outcome,
                                                             .queued_s = queued_s,
                                                             .run_s = result.run_s,
                                                             .payload = result.payload,
                                                             .output = bytes_of(result.output),
                                                             .kept = kept});
}

void Slots::send_back(ValueId name, std::uint16_t attempt) {
  outbox_.add(wire::Returned{name.client}, wire::TaskRecord{.task = name.task, .attempt = attempt});
}

void Slots::report_death(SlotIndex index, Failure failure, Time now) {
  Slot& slot = slots_[index];
  std::string output = runners_.last_output(index);
  if (const std::string lines = last_lines_of(output); !lines.empty()) {
    failure.message += fmt::format("{}{}", wire::last_output_heading, lines);
  }
  Buffer payload;
  wire::encode_failure(payload, failure);
  const float run_s = std::max(0.0F, seconds_between(slot.batch_began, now) - slot.reported_run_s);
  report(index, {wire::Outcome::failure, payload.span(), run_s, std::move(output)});
}

void Slots::on_runner_died(SlotIndex index, const Failure& crash, Time now) {
  Slot& slot = slots_[index];
  std::erase(idle_, index);
  report_finished(index);
  if (find_fault(index)) {
    const Failure late{FailureKind::timeout, fmt::format("was stopped at its timeout of {} s",
                                                         slot.unreported().front().timeout_s)};
    report_death(index, slot.phase == Phase::killed ? late : crash, now);
  }
  requeue_after(slot, slot.reported);
  borrowed_ -= slot.borrowed;
  slot = {.false_starts = slot.false_starts};
}

bool Slots::find_fault(SlotIndex index) {
  Slot& slot = slots_[index];
  const std::span<Task> left = slot.unreported();
  const int before = std::exchange(slot.false_starts, 0);
  if (left.empty()) return false;
  if (slot.phase == Phase::killed && left.size() == 1) return true;
  const std::size_t started = runners_.started(index);
  if (started == 0) slot.false_starts = before + 1;
  const bool damaged = slot.damaged || started > slot.reported + 1;
  if (!damaged && started > slot.reported) return true;
  if (left.front().suspect && (damaged || slot.false_starts >= most_false_starts)) return true;
  // A runner that died between two tasks was not on either, unless that keeps happening. If its
  // board can't be believed, its tasks run again one by one, which shows who did it.
  if (damaged || slot.false_starts >= most_false_starts - 1) {
    for (Task& task : left) task.suspect = true;
  }
  return false;
}

}  // namespace kernelcast::worker
