#include "worker/slots.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "worker/batch_builder.hpp"
#include "worker/excerpt.hpp"

namespace kernelcast::worker {
namespace {

/// A batch is at least worth waking a runner for, and at most what its first result should wait.
constexpr std::uint64_t least_batch_ns = 20'000;
constexpr std::uint64_t most_batch_ns = 1'000'000;
/// From a deep queue, whose results gather anyway, it takes a share up to this.
constexpr std::uint64_t most_deep_batch_ns = 4'000'000;
constexpr std::uint64_t deep_batches_per_slot = 3;
/// Less than a round trip, so that clients who overtake in turn can't keep the slots from a queue.
constexpr std::uint64_t most_overtaking_ns = 100'000;
constexpr int most_false_starts = 3;

}  // namespace

Slots::Slots(SlotIndex count, Runners& runners, Values& values, wire::Outbox& outbox,
             SpanLog& spans, Pacer& pacer) : runners_(runners), values_(values), outbox_(outbox), spans_(spans), pacer_(pacer), slots_(count) {}

void Slots::on_tasks(const wire::Tasks& head, const Bytes& records, Time now) {
  if (head.options.threads == 0 || head.options.threads > slots_.size()) {
    throw FormatError("a task asks for slots that this worker doesn't have");
  }
  enqueue_released(now);
  const std::size_t earlier = queue_.size();
  for (ByteReader reader(records.span()); !reader.done();) {
    const wire::TaskRecord record = wire::read_task(reader);
    Task task{.client = head.client,
              .id = record.task,
              .kernel = head.kernel,
              .rows = record.rows,
              .threads = head.options.threads,
              .attempt = record.attempt,
              .suspect = head.options.losses > 0,
              .cost_ns = wire::queue_cost_ns(head.expected_ns, record.arguments.size()),
              .timeout_s = head.options.timeout_s,
              .arrived = now,
              
              .arguments = records.slice(record.arguments),
              .references = {reinterpret_cast<const wire::Reference*>(record.references.data()),
                             record.references.size() / sizeof(wire::Reference)}};
    if (!unclaimed_.empty() && take_for_remnant(task)) continue;
    if (values_.has_inputs_of(task)) {
      enqueue(std::move(task), now);
    } else {
      values_.hold(std::move(task));
    }
  }
  let_overtake(head.client, earlier);
}

void Slots::let_overtake(wire::ClientId client, std::size_t earlier) {
  if (earlier == 0 || earlier == queue_.size()) return;
  const auto first_new = queue_.begin() + static_cast<std::ptrdiff_t>(earlier);
  std::uint64_t cost_ns = 0;
  for (const Task& task : std::ranges::subrange(first_new, queue_.end())) {
    cost_ns += task.cost_ns;
    if (cost_ns > most_overtaking_ns) return;
  }
  if (std::ranges::find(queue_.begin(), first_new, client, &Task::client) != first_new) return;
  // The queue's patience runs from its first task, and must not start again.
  const Time due = queue_.front().due;
  for (std::size_t left = queue_.size() - earlier; left > 0; --left) {
    queue_.emplace_front(std::move(queue_.back())).due = due;
    queue_.pop_back();
  }
}

void Slots::on_cancel(const wire::Cancel& head, ByteSpan records) {
  std::vector<wire::TaskId> ids;
  for (ByteReader reader(records); !reader.done();) {
    const auto id = reader.get<wire::TaskId>();
    if (!values_.held().take({head.client, id})) ids.push_back(id);
  }
  std::ranges::sort(ids);
  cancel(head.client, ids);
}

void Slots::cancel(wire::ClientId client, std::span<const wire::TaskId> ids) {
  if (ids.empty()) return;
  for (const wire::TaskId id : ids) unclaimed_.erase({client, id});

  const auto named = [&](const Task& task) {
    return task.client == client && std::ranges::binary_search(ids, task.id);
  };

  for (SlotIndex index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    bool affected = false;
    for (Task& task : slot.unreported()) {
      if (named(task)) task.cancelled = affected = true;
    }
    if (!affected || slot.phase == Phase::killed) continue;
    // Sealed first, so that the kill can't hit the next task of the batch.
    seal(index);
    if (slot.reported < slot.batch.tasks.size() && slot.batch.tasks.back().cancelled) kill(index);
  }
  std::erase_if(queue_, [&](const Task& task) {
    if (!named(task)) return false;
    queue_cost_ns_ -= task.cost_ns;
    return true;
  });
}

void Slots::on_runner_idle(SlotIndex index) {
  Slot& slot = slots_[index];
  if (slot.phase == Phase::killed || slot.phase == Phase::idle) return;
  report_finished(index);
  if (slot.reported < slot.batch.tasks.size()) {
    // Only a kernel that wrote over the runner's own memory leaves a result missing.
    slot.damaged = true;
    runners_.kill(index);
    return;
  }
  borrowed_ -= slot.borrowed;
  slot = {.phase = Phase::idle,
          .batch = std::move(slot.batch),
          .false_starts = slot.reported > 0 ? 0 : slot.false_starts};
  slot.batch.clear();
  idle_.push_back(index);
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
  const int earlier = std::exchange(slot.false_starts, 0);
  if (left.empty()) return false;
  if (slot.phase == Phase::killed && left.size() == 1) return true;
  const std::size_t started = runners_.started(index);
  if (started == 0) slot.false_starts = earlier + 1;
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

void Slots::advance(Time now) {
  for (SlotIndex index = 0; index < slots_.size(); ++index) {
    const auto due = deadline_of(slots_[index]);
    if (!due || now < *due) continue;
    if (slots_[index].phase == Phase::open) {
      seal(index);
    } else {
      enforce_timeout(index, now);
    }
  }
  enqueue_released(now);
  if (retiring_) return return_queue();
  while (can_start()) {
    start_batch(idle_.back(), now);
    idle_.pop_back();
  }
  if (!queue_.empty() && now >= queue_.front().due + queue_patience) return_queue();
}

std::optional<Time> Slots::deadline_of(const Slot& slot) {
  if (slot.phase == Phase::open) return slot.overdue;
  if (slot.phase != Phase::sealed || slot.reported == slot.batch.tasks.size()) return std::nullopt;
  constexpr double never_s = 1e9;
  const std::chrono::duration<double> timeout(slot.batch.tasks.back().timeout_s);
  if (timeout.count() <= 0 || timeout.count() > never_s) return std::nullopt;
  return slot.last_began + std::chrono::ceil<Clock::duration>(timeout);
}

std::optional<Time> Slots::deadline() const {
  std::optional<Time> first;
  if (!queue_.empty()) first = queue_.front().due + queue_patience;
  for (const Slot& slot : slots_) {
    if (const auto due = deadline_of(slot)) first = std::min(*due, first.value_or(*due));
  }
  return first;
}

std::optional<Time> Slots::log_running(Time now) {
  std::optional<Time> first;
  for (SlotIndex index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    // An open batch is sealed long before its task is worth telling of.
    const bool runs = slot.phase != Phase::open && !slot.unreported().empty();
    const auto due = spans_.on_running(index, runs ? &slot.unreported().front() : nullptr,
                                       slot.batch_began, slot.reported_run_s, now);
    if (due) first = std::min(*due, first.value_or(*due));
  }
  return first;
}

void Slots::enqueue(Task&& task, Time now) {
  task.due = now + std::chrono::nanoseconds(queue_cost_ns_ / slots_.size());
  queue_cost_ns_ += task.cost_ns;
  queue_.push_back(std::move(task));
}

void Slots::enqueue_released(Time now) {
  while (auto task = values_.held().take_released()) enqueue(std::move(*task), now);
}

void Slots::requeue(Task&& task) {
  if (task.cancelled) return;
  if (task.remnant) return give_up(task);
  task.feeds = task.follows = false;
  if (!values_.has_inputs_of(task)) return values_.hold(std::move(task));
  queue_cost_ns_ += task.cost_ns;
  queue_.push_front(std::move(task));
}

bool Slots::can_start() {
  for (; !queue_.empty() && !values_.has_inputs_of(queue_.front()); queue_.pop_front()) {
    queue_cost_ns_ -= queue_.front().cost_ns;
    values_.hold(std::move(queue_.front()));
  }
  return !queue_.empty() && idle_.size() >= borrowed_ + queue_.front().threads &&
         !values_.crowded();
}

void Slots::start_batch(SlotIndex index, Time now) {
  Slot& slot = slots_[index];
  const std::uint64_t most_ns = std::clamp(queue_cost_ns_ / (deep_batches_per_slot * slots_.size()), most_batch_ns, most_deep_batch_ns);
  const std::uint64_t share_ns =
      std::clamp(queue_cost_ns_ / (idle_.size() - borrowed_), least_batch_ns, most_ns);
  BatchBuilder builder(slot.batch, values_);
  for (; !queue_.empty() && builder.fits(queue_.front(), share_ns); queue_.pop_front()) {
    queue_cost_ns_ -= queue_.front().cost_ns;
    builder.add(std::move(queue_.front()));
  }
  builder.add_followers(most_batch_ns, now);
  slot.borrowed = slot.batch.tasks.front().threads - 1;
  slot.phase = slot.batch.tasks.size() == 1 ? Phase::sealed : Phase::open;
  slot.batch_began = slot.last_began = now;
  slot.overdue = now + std::max<Clock::duration>(batch_patience, std::chrono::nanoseconds(2 * builder.cost_ns()));
  borrowed_ += slot.borrowed;
  runners_.start(index, slot.batch);
}

void Slots::seal(SlotIndex index) {
  Slot& slot = slots_[index];
  if (slot.phase == Phase::open) {
    requeue_after(slot, std::clamp(runners_.seal(index), slot.reported, slot.batch.tasks.size()));
    slot.phase = Phase::sealed;
  }
  report_finished(index);
}

void Slots::requeue_after(Slot& slot, std::size_t kept) {
  for (; slot.batch.tasks.size() > kept; slot.batch.tasks.pop_back()) {
    requeue(std::move(slot.batch.tasks.back()));
  }
}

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
  pacer_.on_result(task.cost_ns, result.outcome == wire::Outcome::value && has_queued(task.client));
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

/// Only the runner knows when the task really began: after its arguments were copied, say.
void Slots::enforce_timeout(SlotIndex index, Time now) {
  Slot& slot = slots_[index];
  const auto since = runners_.running_since(index);
  slot.last_began = since ? std::min(*since, now) : now + batch_patience;
  if (now >= deadline_of(slot)) kill(index);
}

void Slots::kill(SlotIndex index) {
  slots_[index].phase = Phase::killed;
  runners_.kill(index);
}

bool Slots::has_queued(wire::ClientId client) const {
  // Only the ends are looked at. A wrong no just sends a result sooner.
  return !queue_.empty() && (queue_.front().client == client || queue_.back().client == client);
}

Pacer::Stock Slots::stock() const {
  return {queue_cost_ns_, slots_.size(), !values_.held().empty() && busy()};
}

void Slots::return_queue() {
  for (const Task& task : std::exchange(queue_, {})) send_back(task.result(), task.attempt);
  queue_cost_ns_ = 0;
}

}  // namespace kernelcast::worker
