#include "simulator/monitor.hpp"

#include <algorithm>

#include "simulator/description.hpp"
#include "simulator/records.hpp"

namespace kernelcast::simulator {
namespace {

/// Returns whether there was one.
template <class T>
bool take_one(std::multiset<T>& set, const T& item) {
  return !set.extract(item).empty();
}

}  // namespace

void Monitor::on_sent_by_scheduler(const Bytes& envelope) {
  Facts& facts = world_.facts;
  const auto note = [&](wire::ValueId task) {
    const auto [first, last] = facts.errands.equal_range(task);
    for (auto entry = first; entry != last; ++entry) errands_[entry->second.bits()] = heard_;
  };
  for_each_message(envelope, [&](const wire::Received& received) {
    const auto* want = std::get_if<wire::Want>(&received.message);
    if (want != nullptr && facts.uploaded.contains(want->id)) {
      fail(Promise::once, "the scheduler asked for a definition that it has");
    }
    if (const auto* claim = std::get_if<wire::Claim>(&received.message)) note(claim->task);
    if (const auto* head = std::get_if<wire::Tasks>(&received.message)) {
      for_each_task(received.records,
                    [&](const wire::TaskRecord& task) { note({head->client, task.task}); });
    }
  });
}

void Monitor::on_worker_lost(bool poisoned) {
  for (const auto& [errand, heard] : std::exchange(errands_, {})) {
    History& history = world_.facts.histories[errand];
    if (++history.workers_lost == 2) history.second_loss = world_.now();
    if (history.workers_lost >= wire::max_worker_losses && !poisoned &&
        heard >= history.second_loss) {
      history.looks_guilty = true;
    }
  }
}

void Monitor::on_delivered(const Bytes& envelope, bool to_scheduler) {
  for_each_message(envelope, [&](const wire::Received& received) {
    world_.count(name_of(received.message));
    if (of_client_) return to_scheduler ? on_from_client(received) : on_to_client(received);
    to_scheduler ? on_from_worker(received) : on_to_worker(received);
  });
}

void Monitor::on_submitted(const wire::TaskRecord& task) {
  const std::size_t cost_bytes = wire::window_cost_bytes(
      task.arguments.size() + task.references.size() + task.description.size());
  if (!unanswered_.emplace(task.task, cost_bytes).second) {
    fail(Promise::once, fmt::format("task {} was sent twice on one connection", task.task));
  }
  window_bytes_ += cost_bytes;
  if (window_bytes_ > world_.scenario.limits.window_bytes) {
    fail(Promise::bounded, fmt::format("task {} is beyond its client's window", task.task));
  }
  const wire::ValueId name{client_, task.task};
  if (task.arguments.empty() || world_.facts.errands.contains(name)) return;
  for (const Errand errand : errands_in(task.arguments, task.rows)) {
    world_.facts.errands.emplace(name, errand);
  }
}

void Monitor::on_from_client(const wire::Received& received) {
  const wire::Message& message = received.message;
  if (const auto* hello = std::get_if<wire::ClientHello>(&message)) {
    client_ = hello->client;
  } else if (std::holds_alternative<wire::Tasks>(message)) {
    for_each_task(received.records, [&](const wire::TaskRecord& task) { on_submitted(task); });
  } else if (std::holds_alternative<wire::Cancel>(message)) {
    for_each_id(received.records, [&](wire::TaskId task) {
      const auto entry = unanswered_.find(task);
      if (entry != unanswered_.end()) window_bytes_ -= std::exchange(entry->second, 0);
    });
  } else if (const auto* upload = std::get_if<wire::Upload>(&message)) {
    if (!take_one(wanted_, upload->id)) fail(Promise::once, "a definition was uploaded unasked");
  }
}

void Monitor::on_to_client(const wire::Received& received) {
  if (const auto* want = std::get_if<wire::Want>(&received.message)) wanted_.insert(want->id);
  if (!std::holds_alternative<wire::Results>(received.message)) return;
  for_each_result(received.records, [&](const wire::ResultRecord& result) {
    const auto entry = unanswered_.extract(result.task);
    if (!entry) fail(Promise::ends_once, fmt::format("task {} got a second result", result.task));
    window_bytes_ -= entry.mapped();
    world_.count(name_of(result.outcome));
    if (result.memoized) world_.count("memoized");
  });
}

void Monitor::on_from_worker(const wire::Received& received) {
  const wire::Message& message = received.message;
  if (const auto* hello = std::get_if<wire::WorkerHello>(&message)) {
    for (const wire::Remnant& remnant : hello->remnants) {
      world_.count(remnant.size_bytes > 0 ? "stored remnant" : "running remnant");
    }
  } else if (const auto* head = std::get_if<wire::Results>(&message)) {
    for_each_result(received.records, [&](const wire::ResultRecord& result) {
      if (take_one(attempts_, {{head->client, result.task}, result.attempt})) return;
      fail(Promise::ends_once, fmt::format("a worker reported task {} unasked", result.task));
    });
  } else if (const auto* report = std::get_if<wire::KernelReport>(&message)) {
    if (report->state == wire::KernelState::interrupted) defined_.erase(report->kernel);
  }
}

void Monitor::on_to_worker(const wire::Received& received) {
  const wire::Message& message = received.message;
  if (const auto* head = std::get_if<wire::Tasks>(&message)) {
    for_each_task(received.records, [&](const wire::TaskRecord& task) {
      attempts_.insert({{head->client, task.task}, task.attempt});
    });
  } else if (const auto* claim = std::get_if<wire::Claim>(&message)) {
    attempts_.insert({claim->task, claim->attempt});
  } else if (const auto* forget = std::get_if<wire::Forget>(&message)) {
    defined_.erase(forget->kernel);
  } else if (const auto* define = std::get_if<wire::Define>(&message)) {
    if (std::ranges::any_of(defined_, [&](const auto& old) { return old.second == define->id; })) {
      fail(Promise::once, "a worker was sent a definition that it has");
    }
    defined_[define->kernel] = define->id;
  }
}

}  // namespace kernelcast::simulator
