// The lives of the values that tasks name: who holds each, and what is said once nobody does.
#include <algorithm>

#include "client/core.hpp"
#include "client/remote_kernel.hpp"

namespace kernelcast::detail {

Core::Named& Core::track(Ticket& ticket) {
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
  values_.emplace(id, Named{.promise = Promise{map.ticket->task, stacking}, .answered = true});
  ++map.holders;
  map.ticket->done ? keep_promise(id, *map.ticket) : map.waiters.push_back(id);
  return id;
}

/// If the map has only just ended, nothing has named the value yet, and a Cancel comes too early.
/// WantValue follows then.
void Core::keep_promise(wire::TaskId id, const Ticket& map) {
  Named& value = *values_.find(id);
  const Promise promise = *std::exchange(value.promise, std::nullopt);
  std::optional<Failure> cause = map.cause();
  try {
    if (!cause)
      send_value(id, value, pack_stacked(*carrier_, map.map->plan.results(), promise.stacking));
  } catch (const std::exception& error) {
    cause = map.kernel->labelled(failure_of(error, FailureKind::limit));
  }
  if (cause) {
    value.lost = std::make_unique<Failure>(*cause);
    value.answered = value.dependants > 0;
    if (value.answered) outbox_.add(wire::Cancel{}, id);
  }
  let_go(promise.map);
  to_review_.push_back(id);
}

wire::TaskId Core::hold_put(Packed value) {
  const wire::TaskId id = ++last_task_;
  send_value(id, *values_.emplace(id), std::move(value));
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
  if (ticket.stored && ticket.stored->asked && !ticket.stored->settled &&
      ticket.kernel != nullptr) {
    carrier_->drop({id_, ticket.task});
  }
  if (value->holders > 1 || value->dependants > 0) adopt(*value);
  let_go(ticket.task);
  settle(now);
}

void Core::adopt(Named& value) {
  Ticket* const former = value.ticket;
  if (former->kernel != nullptr) {
    value.orphan_kernel = former->kernel->twin();
    ++pins_[former->kernel->ref()].orphans;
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
    outbox_.add(wire::Free{}, id);
  }
  if (!unfinished && value->dependants == 0) forget(id, *value);
}

void Core::forget(wire::TaskId id, Named& value) {
  if (value.promise) {
    let_go(value.promise->map);
    // The scheduler keeps its place until it hears that nothing will come.
    outbox_.add(wire::Cancel{}, id);
  }
  if (value.pushing_bytes != 0) {
    carrier_->drop({id_, id});
    window_.remove_push(value.pushing_bytes);
    return_room();
  }
  if (value.orphan_kernel) {
    const auto pin = pins_.find(value.orphan_kernel->ref());
    if (--pin->second.orphans == 0 && pins_.extract(pin).mapped().released) {
      release(value.orphan_kernel->ref());
    }
  }
  values_.erase(id);
}

/// No task names a value anew once its result is here, so one answer serves all that have.
void Core::on_want_value(wire::TaskId id) {
  Named* const value = values_.find(id);
  // Those that named it have gone, but the scheduler keeps its place until it has an answer.
  if (value == nullptr) return outbox_.add(wire::Cancel{}, id);
  if (value->on_cluster || value->answered) return;
  if (value->ticket != nullptr && !value->ticket->done) return;
  value->answered = true;
  if (value->ticket == nullptr || value->ticket->failure) return outbox_.add(wire::Cancel{}, id);
  const ByteSpan content = value->ticket->payload();
  outbox_.add(wire::Put{{id_, id}, content.size(), Bytes::copy_of(content)});
  // The tasks that wanted it may have gone meanwhile, and then it would count as held.
  outbox_.add(wire::Free{}, id);
}

}  // namespace kernelcast::detail
