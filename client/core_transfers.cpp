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
  named.has_payload = !value.large;
  if (value.large) keep_content(named, value);
  send_value(ticket.task, named, std::move(value));
  ticket.done = true;
  if (backlog_.wants_receipt()) ask_for_receipt();
}

void Core::keep_content(Named& value, const Packed& packed) {
  // A process may have only some 65,000 mappings, and most are left to its own program.
  constexpr std::size_t most_mapped = 20'000;
  const ByteSpan bytes = packed.large ? packed.mapping.span() : packed.small.span();
  const bool is_copied = !packed.large || (bytes.size() < wire::mebibyte &&
                                           values_.size() + lineage_.values() > most_mapped);
  value.content = is_copied ? Bytes::copy_of(bytes) : packed.mapping;
}

/// Without a connection it is only held, and the next one asks for it.
void Core::send_value(wire::TaskId id, Named& value, Packed packed) {
  value.on_cluster = true;
  if (!uplink_.resumed()) return;
  backlog_.add(packed.small.size());
  const wire::ValueId name{uplink_.client(), id};
  if (!packed.large) {
    const std::size_t size_bytes = packed.small.size();
    return uplink_.report(wire::Put{name, size_bytes, Bytes(std::move(packed.small))});
  }
  uplink_.report(wire::Put{name, packed.large.size()});
  transfers_.push(id, std::move(packed.large));
}

void Core::on_pushed(wire::TaskId value, std::string trouble) {
  if (uplink_.closed()) return;
  transfers_.on_pushed(value, std::move(trouble));
  return_room();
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
  uplink_.report(wire::Get{ticket.task});
}

void Core::on_fetch(const wire::Fetch& order) {
  const Named* value = values_.find(order.value.task);
  const bool held = value != nullptr && value->ticket != nullptr && !value->orphan;
  if (held || pending_.find(order.value.task) != nullptr) transfers_.fetch(order);
}

void Core::on_fetched(wire::TaskId value, Fetched fetched, const std::string& trouble, Time now) {
  if (!transfers_.on_fetched(value, trouble) || !trouble.empty()) return;
  take_fetched(value, std::move(fetched), now);
  settle(now);
}

void Core::take_fetched(wire::TaskId id, Fetched fetched, Time now) {
  if (const Pending* piece = pending_.find(id); piece != nullptr && piece->fetching) {
    return on_piece_fetched(id, fetched, now);
  }
  Named* const value = values_.find(id);
  if (value == nullptr || value->ticket == nullptr) return;
  Ticket::Stored* const stored = value->ticket->stored.get();
  if (stored == nullptr || stored->settled) return;
  transfers_.drop_fetch(id);
  value->content = fetched.content;
  lineage_.drop_task(id);
  stored->fetched = std::move(fetched);
  stored->fetch_s = seconds_between(stored->asked.value_or(now), now);
  settle_stored(*stored);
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
