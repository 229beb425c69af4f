// The lives of the values that tasks name: who holds each, and what is said once nobody does.
#include <algorithm>

#include "client/core.hpp"
#include "client/remote_kernel.hpp"

namespace kernelcast::detail {

Named& Core::track(Ticket& ticket) {
  if (ticket.tracked.exchange(true, std::memory_order_relaxed)) return *values_.find(ticket.task);
  // One that failed before it was sent has no number yet.
  if (ticket.task == 0) ticket.task = ++last_task_;
  return *values_.emplace(ticket.task, Named{&ticket});
}

wire::TaskId Core::hold(const Need& need) {
  Ticket& source = *need.source;
  if (source.map) return hold_promise(track(source), need.stacking);
  Named* value = values_.find(source.task);
  // The scheduler may have forgotten a small result, so that goes under a new name.
  if (source.done && (value == nullptr || !value->on_cluster)) {
    return hold_put({Buffer(source.payload())});
  }
  if (value == nullptr) value = &track(source);
  ++value->holders;
  value->passed = true;
  return source.task;
}

wire::TaskId Core::hold_promise(Named& map, Stacking stacking) {
  for (const wire::TaskId id : map.waiters) {
    Named* waiter = values_.find(id);
    if (waiter == nullptr || !waiter->promise || waiter->promise->stacking != stacking) continue;
    ++waiter->holders;
    return id;
  }
  const wire::TaskId id = ++last_task_;
  values_.emplace(id, Named{.promise = Promise{map.ticket->task, stacking}});
  ++map.holders;
  map.ticket->done ? keep_promise(id, *map.ticket) : map.waiters.push_back(id);
  return id;
}

/// The scheduler asks for a value that a task has named, and gets it no sooner: a Put that crossed
/// the question would be answer enough for the scheduler, but not for `on_want_value`.
void Core::keep_promise(wire::TaskId id, const Ticket& map) {
  Named& value = *values_.find(id);
  const Promise promise = *std::exchange(value.promise, std::nullopt);
  std::optional<Failure> cause = map.cause();
  try {
    if (!cause) {
      Packed stacked = pack_stacked(*carrier_, map.map->plan.results(), promise.stacking);
      keep_content(value, stacked);
      if (promise.asked || value.dependants == 0) send_value(id, value, std::move(stacked));
    }
  } catch (const std::exception& error) {
    cause = map.kernel->labelled(failure_of(error, FailureKind::limit));
  }
  if (cause) {
    value.lost = std::make_unique<Failure>(*cause);
    if (promise.asked) uplink_.report(wire::Cancel{}, id);
  }
  let_go(promise.map);
  to_review_.push_back(id);
}

wire::TaskId Core::hold_put(Packed value) {
  const wire::TaskId id = ++last_task_;
  Named& named = *values_.emplace(id);
  keep_content(named, value);
  send_value(id, named, std::move(value));
  return id;
}

void Core::let_go(wire::TaskId value) {
  if (--values_.find(value)->holders == 0) to_review_.push_back(value);
}

void Core::depend_on(wire::TaskId value) {
  ++values_.find(value)->dependants;
  let_go(value);
}

void Core::end_dependence(wire::TaskId value) {
  if (--values_.find(value)->dependants == 0) to_review_.push_back(value);
}

std::optional<Failure> Core::cause_of(const Ticket& source) {
  if (!source.done) return std::nullopt;
  const Named* value = values_.find(source.task);
  return value != nullptr && value->lost ? *value->lost : source.cause();
}

Failure Core::cause_of(const wire::ResultRecord& result) {
  const Named* input = values_.find(ByteReader(result.payload).get<wire::TaskId>());
  if (input != nullptr && input->lost) return *input->lost;
  if (input != nullptr && input->ticket != nullptr) {
    if (auto cause = cause_of(*input->ticket)) return std::move(*cause);
  }
  return {FailureKind::cluster, "a task's input was lost with the worker that had it"};
}

void Core::abandon(Ticket& ticket, Time now) {
  Named* value = ticket.tracked ? values_.find(ticket.task) : nullptr;
  if (value == nullptr) {
    if (!ticket.done) cancel(ticket, now);
    return;
  }
  transfers_.drop_fetch(ticket.task);
  if (value->holders > 1 || value->dependants > 0) adopt(*value);
  let_go(ticket.task);
  settle(now);
}

void Core::adopt(Named& value) {
  Ticket* const former = value.ticket;
  if (former->kernel != nullptr) {
    value.orphan_kernel = former->kernel->twin();
    offers_.pin(former->kernel->ref());
  }
  value.orphan = former->bequeath();
  Ticket* const heir = value.ticket = value.orphan.get();
  heir->kernel = value.orphan_kernel.get();
  if (heir->done) return;
  if (!heir->map) return void(pending_.find(heir->task)->ticket = heir);
  for (const wire::TaskId task : heir->map->tasks) pending_.find(task)->ticket = heir;
  maps_.erase(former);
  maps_.insert(heir);
  std::ranges::replace(starved_, former, heir);
}

void Core::settle(Time now) {
  do {
    while (!to_review_.empty()) {
      const wire::TaskId id = to_review_.back();
      to_review_.pop_back();
      review(id, now);
    }
    if (!starved_.empty()) feed_starved(now);
  } while (!to_review_.empty());
  if (rescuing()) rescue_more(now);
  if (backlog_.wants_receipt()) ask_for_receipt();
}

void Core::review(wire::TaskId id, Time now) {
  Named* const value = values_.find(id);
  if (value == nullptr) return;
  Ticket* const ticket = value->ticket;
  if (ticket != nullptr && ticket->done) {
    for (const wire::TaskId waiter_id : std::exchange(value->waiters, {})) {
      const Named* waiter = values_.find(waiter_id);
      if (waiter == nullptr) continue;
      if (waiter->promise) {
        keep_promise(waiter_id, *ticket);
      } else if (!waiter->ticket->done) {
        --waiter->ticket->map->unfinished_needs;
        link_map(*waiter->ticket, now);
      }
    }
  }
  if (value->holders > 0) return;
  const bool unfinished = ticket != nullptr && !ticket->done;
  if (unfinished && value->dependants == 0 && !value->freed) {
    withdraw(*ticket);
    return fail(*ticket, {FailureKind::cancelled, "was cancelled"});
  }
  if ((unfinished || value->on_cluster) && !std::exchange(value->freed, true)) {
    uplink_.report(wire::Free{}, id);
  }
  if (!unfinished && value->dependants == 0) forget(id, *value);
}

void Core::forget(wire::TaskId id, Named& value) {
  if (value.promise) {
    let_go(value.promise->map);
    if (value.promise->asked) uplink_.report(wire::Cancel{}, id);
  }
  const bool is_needed = lineage_.needs(id);
  if (transfers_.drop_push(id)) {
    return_room();
    // If a task that runs again waits for it, this has the scheduler ask anew.
    if (is_needed) uplink_.report(wire::Moved{{uplink_.client(), id}, "its push was withdrawn"});
  }
  lineage_.retire(id, is_needed ? value.known_content() : std::nullopt);
  if (value.orphan_kernel) offers_.unpin(value.orphan_kernel->ref());
  values_.erase(id);
}

}  // namespace kernelcast::detail
