// Values on their way between the client and the cluster: puts going out, stored results coming in.
#include "client/core.hpp"
#include "client/remote_kernel.hpp"

namespace kernelcast::detail {

bool Core::has_room(const Packed& put) const {
  return !backlog_.is_full() && window_.takes_push(put.large_bytes());
}

void Core::put(Ticket& ticket, Packed value) {
  if (value.large) {
    ticket.stored = std::make_unique<Ticket::Stored>();
  } else {
    ticket.keep_payload(value.small.span());
  }
  Named& named = track(ticket);
  named.passed = true;
  send_value(ticket.task, named, std::move(value));
  ticket.done = true;
  if (backlog_.wants_receipt()) ask_for_receipt();
}

void Core::send_value(wire::TaskId id, Named& value, Packed packed) {
  value.on_cluster = true;
  backlog_.add(packed.small.size());
  if (!packed.large) {
    const std::size_t size_bytes = packed.small.size();
    return outbox_.add(wire::Put{{id_, id}, size_bytes, Bytes(std::move(packed.small))});
  }
  value.pushing_bytes = packed.large.size();
  window_.add_push(value.pushing_bytes);
  outbox_.add(wire::Put{{id_, id}, value.pushing_bytes});
  carrier_->push({id_, id}, std::move(packed.large), *scheduler_);
}

void Core::on_pushed(wire::TaskId value, std::string trouble) {
  Named* const named = values_.find(value);
  if (named == nullptr || named->pushing_bytes == 0) return;
  window_.remove_push(std::exchange(named->pushing_bytes, 0));
  return_room();
  if (trouble.empty()) return;
  named->lost = std::make_unique<Failure>(FailureKind::cluster,
                                          "can't send a value to the scheduler: " + trouble);
  outbox_.add(wire::Moved{{id_, value}, std::move(trouble)});
}

void Core::on_stored(Ticket& ticket, Time now) {
  track(ticket).on_cluster = true;
  ticket.stored = std::make_unique<Ticket::Stored>();
  if (ticket.wanted) want(ticket, now);
}

void Core::want(Ticket& ticket, Time now) {
  ticket.wanted = true;
  Ticket::Stored* const stored = ticket.stored.get();
  if (stored == nullptr || stored->asked || stored->settled) return;
  stored->asked = now;
  outbox_.add(wire::Get{ticket.task});
}

void Core::on_fetch(const wire::Fetch& order) {
  const Named* value = values_.find(order.value.task);
  const bool held = value != nullptr && value->ticket != nullptr && !value->orphan;
  if (held || pending_.find(order.value.task) != nullptr) carrier_->fetch(order);
}

void Core::on_fetched(wire::TaskId value, Fetched fetched, const std::string& trouble, Time now) {
  if (gone_) return;
  outbox_.add(wire::Moved{{id_, value}, trouble});
  if (!trouble.empty()) return;
  const Pending* piece = pending_.find(value);
  const Named* named = values_.find(value);
  if (piece != nullptr && piece->fetching) {
    on_piece_fetched(value, fetched, now);
  } else if (named != nullptr && named->ticket != nullptr && named->ticket->stored &&
             !named->ticket->stored->settled) {
    Ticket::Stored& stored = *named->ticket->stored;
    stored.fetched = std::move(fetched);
    stored.fetch_s = seconds_between(stored.asked.value_or(now), now);
    settle_stored(stored);
  }
  settle(now);
}

void Core::on_lost(wire::TaskId id, const Failure& failure) {
  if (const Pending* piece = pending_.find(id); piece != nullptr && piece->fetching) {
    return on_piece_lost(id, failure);
  }
  Named* const value = values_.find(id);
  if (value == nullptr) return;
  Ticket* const ticket = value->ticket;
  // A cancelled task's own failure may have crossed the Cancel.
  if (ticket != nullptr && ticket->failure) return;
  const bool labelled = ticket != nullptr && ticket->kernel != nullptr;
  if (!value->lost) {
    value->lost = std::make_unique<Failure>(labelled ? ticket->kernel->labelled(failure) : failure);
  }
  if (ticket == nullptr || !ticket->stored || ticket->stored->settled) return;
  if (ticket->stored->asked) carrier_->drop({id_, id});
  ticket->stored->lost = *value->lost;
  settle_stored(*ticket->stored);
}

void Core::settle_stored(Ticket::Stored& stored) {
  const auto watchers = std::move(stored.watchers);
  stored.settled.store(true, std::memory_order_release);
  news_ = true;
  tell(watchers);
}

/// A few at a time, since each takes a descriptor until it is here.
void Core::rescue_more(Time now) {
  constexpr std::size_t at_once = 16;
  for (std::size_t index = 0; index < std::min(at_once, rescues_.size());) {
    const Named* value = values_.find(rescues_[index]);
    if (value != nullptr && value->ticket->stored && !value->ticket->stored->settled) {
      want(*value->ticket, now);
      ++index;
    } else {
      rescues_.erase(rescues_.begin() + static_cast<std::ptrdiff_t>(index));
      news_ = true;
    }
  }
}

void Core::lose_stored(const Failure& failure) {
  values_.for_each([&](wire::TaskId /*id*/, const Named& value) {
    const Ticket* ticket = value.ticket;
    if (ticket == nullptr || !ticket->stored || ticket->stored->settled) return;
    Failure lost{FailureKind::cluster, "the value was still on the cluster: " + failure.message};
    if (ticket->kernel != nullptr && value.passed && failure.kind == FailureKind::cancelled) {
      lost.message =
          "its large result was passed to another task, and so was left on the cluster when the "
          "client was closed; get it before closing";
    }
    ticket->stored->lost = ticket->kernel != nullptr ? ticket->kernel->labelled(lost) : lost;
    settle_stored(*ticket->stored);
  });
}

}  // namespace kernelcast::detail
