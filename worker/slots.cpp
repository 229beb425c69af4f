#include "worker/slots.hpp"

#include <algorithm>

#include "worker/batch_builder.hpp"

namespace kernelcast::worker {
namespace {

/// A batch is at least worth waking a runner for, and at most what its first result should wait.
constexpr std::uint64_t least_batch_ns = 20'000;
constexpr std::uint64_t most_batch_ns = 1'000'000;
/// From a deep queue, whose results gather anyway, it takes a share up to this.
constexpr std::uint64_t most_deep_batch_ns = 4'000'000;
constexpr std::uint64_t deep_batches_per_slot = 3;

/// Timeouts are enforced only once a batch is sealed, so a short one isn't kept waiting for that.
Clock::duration patience_with(const Batch& batch, std::uint64_t cost_ns) {
  std::chrono::duration<double> patience = std::chrono::nanoseconds(2 * cost_ns);
  if (patience <= Slots::batch_patience) return Slots::batch_patience;
  for (const Task& task : batch.tasks) {
    if (task.timeout_s > 0) patience = std::min(patience, decltype(patience)(task.timeout_s));
  }
  return std::max<Clock::duration>(Slots::batch_patience,
                                   std::chrono::round<Clock::duration>(patience));
}

}  // namespace

Slots::Slots(SlotIndex count, Runners& runners, Values& values, wire::Outbox& outbox,
             SpanLog& spans, Pacer& pacer)
    : runners_(runners),
      values_(values),
      outbox_(outbox),
      spans_(spans),
      pacer_(pacer),
      slots_(count),
      queue_(count) {}

void Slots::on_tasks(const wire::Tasks& head, const Bytes& records, Time now) {
  if (head.options.threads == 0 || head.options.threads > slots_.size()) {
    throw FormatError("a task asks for slots that this worker doesn't have");
  }
  enqueue_released(now);
  const std::size_t before = queue_.size();
  for (ByteReader reader(records.span()); !reader.done();) {
    const wire::TaskRecord record = wire::read_task(reader);
    Task task{.client = head.client,
              .id = record.task,
              .kernel = head.kernel,
              .rows = record.rows,
              .threads = head.options.threads,
              .priority = head.options.priority,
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
      queue_.push_back(std::move(task), now);
    } else {
      values_.hold(std::move(task));
    }
  }
  queue_.let_overtake(head.client, before);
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
  queue_.erase(client, ids);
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
    first = earlier(first, deadline_of(slot));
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
    first = earlier(first, due);
  }
  return first;
}

void Slots::enqueue_released(Time now) {
  while (auto task = values_.held().take_released()) queue_.push_back(std::move(*task), now);
}

void Slots::requeue(Task&& task) {
  if (task.cancelled) return;
  if (task.remnant) return give_up(task);
  task.feeds = task.follows = false;
  if (!values_.has_inputs_of(task)) return values_.hold(std::move(task));
  queue_.push_front(std::move(task));
}

bool Slots::can_start() {
  while (!queue_.empty() && !values_.has_inputs_of(queue_.front()))
    values_.hold(queue_.take_front());
  return !queue_.empty() && idle_.size() >= borrowed_ + queue_.front().threads &&
         !values_.crowded();
}

void Slots::start_batch(SlotIndex index, Time now) {
  Slot& slot = slots_[index];
  const std::uint64_t most_ns =
      std::clamp(queue_.cost_ns() / (deep_batches_per_slot * slots_.size()), most_batch_ns,
                 most_deep_batch_ns);
  const std::uint64_t share_ns =
      std::clamp(queue_.cost_ns() / (idle_.size() - borrowed_), least_batch_ns, most_ns);
  BatchBuilder builder(slot.batch, values_);
  while (!queue_.empty() && builder.fits(queue_.front(), share_ns))
    builder.add(queue_.take_front());
  builder.add_followers(most_batch_ns, now);
  slot.borrowed = slot.batch.tasks.front().threads - 1;
  slot.phase = slot.batch.tasks.size() == 1 ? Phase::sealed : Phase::open;
  slot.batch_began = slot.last_began = now;
  slot.overdue = now + patience_with(slot.batch, builder.cost_ns());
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

Pacer::Stock Slots::stock() const {
  return {queue_.cost_ns(), slots_.size(), !values_.held().empty() && busy()};
}

void Slots::return_queue() {
  for (const Task& task : queue_.take_all()) send_back(task.result(), task.attempt);
}

}  // namespace kernelcast::worker
