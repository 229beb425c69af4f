// A task's way through the client's state machine, from its sending to its end.
#include <algorithm>

#include <fmt/core.h>

#include "client/completions.hpp"
#include "client/core.hpp"
#include "client/remote_kernel.hpp"

namespace kernelcast::detail {
namespace {

void add_timing(Ticket& ticket, const wire::ResultRecord& result, float round_trip_s) {
  // A map waited as long as the first of its pieces to end.
  if (ticket.worker == nullptr) {
    ticket.queued_s = result.queued_s;
    ticket.compile_s = result.compile_s;
  }
  ticket.memoized = result.memoized && (ticket.memoized || ticket.worker == nullptr);
  ticket.run_s += result.run_s;
  ticket.transfer_s +=
      std::max(0.0F, round_trip_s - result.queued_s - result.compile_s - result.run_s);
}

void add_output(Ticket& ticket, MapPlan::Piece piece, const wire::ResultRecord& result) {
  // The rows of a piece that failed will run again, and print again.
  if (result.output.empty() || (piece.rows > 1 && result.outcome == wire::Outcome::failure)) return;
  if (!ticket.printed) ticket.printed = std::make_unique<Printed>();
  ticket.printed->add(piece.first, text_of(result.output));
}

}  // namespace

bool Core::has_room(const Call& call) const {
  const Load load = call.load();
  // Such a task may wait for a map, whose pieces must then be able to get past it.
  const bool may_wait_for_map = !call.needs.empty() && !maps_.empty();
  return window_.takes(load) && !backlog_.is_full() &&
         (!may_wait_for_map || window_.leaves_half(load.record_bytes));
}

void Core::submit(Ticket& ticket, Call& call, Time now) {
  for (const Need& need : call.needs) {
    if (const auto cause = cause_of(*need.source)) return inherit(ticket, *cause);
  }
  Buffer references;
  if (!call.needs.empty()) ticket.inputs = std::make_unique<std::vector<wire::TaskId>>();
  for (const Need& need : call.needs) {
    const wire::TaskId value = hold(need);
    references.put(wire::Reference{need.input, value});
    ticket.inputs->push_back(value);
    depend_on(value);
  }
  ticket.task = send_task(ticket, call, references, {}, now);
  settle(now);
}

wire::TaskId Core::send_task(Ticket& ticket, Call& call, Buffer& references, MapPlan::Piece piece,
                             Time now) {
  const Load load = call.load();
  wire::TaskId apart = 0;
  if (call.arguments.large) {
    apart = hold_put(std::exchange(call.arguments, {}));
    references.put(wire::Reference{wire::all_arguments, apart});
    depend_on(apart);
  }
  const wire::TaskId task = ++last_task_;
  auto rows = static_cast<std::uint32_t>(call.description.empty() ? piece.rows : 0);
  if (ticket.broadcasts) rows = wire::broadcast_rows;
  KeptTask kept(call.options, rows, std::move(call.arguments.small), references.span(),
                call.description.span());
  report_task(task, *pending_.emplace(task, &ticket, now, load, piece, std::move(kept), apart));
  window_.add(load);
  return task;
}

void Core::report_task(wire::TaskId task, const Pending& pending) {
  uplink_.report(
      wire::Tasks{.kernel = pending.ticket->kernel->ref(), .options = pending.task.options()},
      pending.task.record(task));
}

Pending Core::take_pending(wire::TaskId task) {
  Pending pending = std::move(*pending_.find(task));
  pending_.erase(task);
  window_.remove(pending.load);
  if (pending.apart != 0) end_dependence(pending.apart);
  if (pending.piece.rows != 0) pending.ticket->map->tasks.erase(task);
  if (pending.fetching) {
    transfers_.drop_fetch(task);
    uplink_.report(wire::Free{}, task);
  }
  return_room();
  return pending;
}

void Core::on_results(const wire::Results& head, ByteSpan records, Time now) {
  const std::string* worker = &*worker_names_.insert(head.worker).first;
  for (ByteReader reader(records); !reader.done();) {
    const wire::ResultRecord result = wire::read_result(reader);
    const Pending* pending = pending_.find(result.task);
    // It may have crossed its Cancel.
    if (pending == nullptr || pending->fetching) continue;
    Ticket& ticket = *pending->ticket;
    add_timing(ticket, result, seconds_between(pending->sent, now));
    ticket.worker = worker;
    try {
      add_output(ticket, pending->piece, result);
      ticket.map ? on_piece_result(ticket, result, now) : on_task_result(ticket, result, now);
    } catch (const std::exception& error) {
      give_up(ticket, error);
    }
  }
}

void Core::on_task_result(Ticket& ticket, const wire::ResultRecord& result, Time now) {
  Pending pending = take_pending(result.task);
  switch (result.outcome) {
    case wire::Outcome::failure:
      return fail(ticket, wire::decode_failure(result.payload));
    case wire::Outcome::inherited:
      return inherit(ticket, cause_of(result));
    case wire::Outcome::value:
      ticket.keep_payload(result.payload);
      if (ticket.tracked.load(std::memory_order_relaxed)) track(ticket).has_payload = true;
      break;
    case wire::Outcome::stored:
      on_stored(ticket, now);
      lineage_.add(result.task, *ticket.kernel, std::move(pending.task));
      break;
    case wire::Outcome::suspect:
      throw FormatError("the scheduler took it for a piece of a map");
    case wire::Outcome::unwanted:
      const Named* value = values_.find(result.task);
      if (value == nullptr || !value->freed) throw FormatError("the scheduler dropped it");
      lineage_.add(result.task, *ticket.kernel, std::move(pending.task));
  }
  finish(ticket);
}

// A kernel can write over its own result, and a result can outgrow this process's memory.
void Core::give_up(Ticket& ticket, const std::exception& error) {
  withdraw(ticket);
  fail(ticket, {FailureKind::cluster, fmt::format("can't take its result: {}", error.what())});
}

/// Takes the ticket's tasks back from the cluster.
void Core::withdraw(Ticket& ticket) {
  const auto withdraw_task = [&](wire::TaskId task) {
    const Pending pending = take_pending(task);
    if (pending.fetching || !uplink_.resumed()) return;
    backlog_.add(pending.load.record_bytes);
    uplink_.report(wire::Cancel{}, task);
  };
  if (ticket.map) {
    for (const wire::TaskId task : std::exchange(ticket.map->tasks, {})) withdraw_task(task);
  } else if (pending_.find(ticket.task) != nullptr) {
    withdraw_task(ticket.task);
  }
}

void Core::cancel(Ticket& ticket, Time now) {
  withdraw(ticket);
  fail(ticket, {FailureKind::cancelled, "was cancelled"});
  settle(now);
}

bool Core::watch(Ticket& ticket, Ticket::Watcher watcher, Time now) {
  if (watcher.fetched) want(ticket, now);
  const bool awaits_fetch = watcher.fetched && ticket.stored && !ticket.stored->settled;
  if (ticket.done && !awaits_fetch) return false;
  if (!ticket.done && !ticket.watchers) {
    ticket.watchers = std::make_unique<std::vector<Ticket::Watcher>>();
  }
  auto& watchers = ticket.done ? ticket.stored->watchers : *ticket.watchers;
  if (watchers.size() == watchers.capacity()) {
    std::erase_if(watchers, [](const Ticket::Watcher& old) { return old.completions.expired(); });
  }
  watchers.push_back(std::move(watcher));
  return true;
}

void Core::tell(const std::vector<Ticket::Watcher>& watchers) {
  for (const Ticket::Watcher& watcher : watchers) {
    if (const auto completions = watcher.completions.lock()) completions->add(watcher.tag);
  }
}

void Core::fail(Ticket& ticket, const Failure& failure) {
  ticket.failure = std::make_unique<Failure>(failure);
  finish(ticket);
}

void Core::inherit(Ticket& ticket, const Failure& cause) {
  ticket.inherited = true;
  fail(ticket, cause);
}

void Core::finish(Ticket& ticket) {
  if (ticket.map) {
    maps_.erase(&ticket);
    if (ticket.map->starved) std::erase(starved_, &ticket);
    return_room();
  }
  if (const auto inputs = std::move(ticket.inputs)) {
    for (const wire::TaskId value : *inputs) ticket.map ? let_go(value) : end_dependence(value);
  }
  if (ticket.tracked.load(std::memory_order_relaxed)) to_review_.push_back(ticket.task);
  news_ = news_ || ticket.awaited;
  const auto watchers = std::move(ticket.watchers);
  if (watchers && ticket.stored) {
    const auto later =
        std::ranges::partition(*watchers, std::logical_not(), &Ticket::Watcher::fetched);
    ticket.stored->watchers.assign(later.begin(), later.end());
    watchers->erase(later.begin(), later.end());
  }
  // The last touch: unless it is tracked, its owner may destroy it at once.
  ticket.done.store(true, std::memory_order_release);
  if (watchers) tell(*watchers);
}

}  // namespace kernelcast::detail
