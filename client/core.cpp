// The client's connection: its opening and closing, its kernels, and its requests.
#include "client/core.hpp"

#include <algorithm>

#include "support/log.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::detail {

Core::Core(wire::ClientId id, std::string host, Carrier& carrier) : id_(id), carrier_(&carrier) {
  outbox_.add(wire::ClientHello{id, std::move(host)});
}

wire::RequestId Core::open_request() {
  replies_.emplace(++last_request_, std::nullopt);
  return last_request_;
}

Core::Offered Core::offer(const wire::Identity& identity, Bytes body, bool confirm) {
  if (free_refs_.empty()) {
    free_refs_.push_back(static_cast<wire::KernelRef>(held_.size()));
    held_.emplace_back();
  }
  const Offered offered{free_refs_.back(), confirm ? open_request() : 0};
  free_refs_.pop_back();
  held_[static_cast<std::size_t>(offered.ref)] = {identity.id, std::move(body)};
  outbox_.add(wire::Offer{offered.request, offered.ref, identity});
  return offered;
}

void Core::release(wire::KernelRef ref) {
  if (const auto pin = pins_.find(ref); pin != pins_.end()) {
    pin->second.released = true;
    return;
  }
  held_[static_cast<std::size_t>(ref)] = {};
  free_refs_.push_back(ref);
  outbox_.add(wire::Release{ref});
}

std::optional<wire::Message> Core::take_reply(wire::RequestId request) {
  const auto entry = replies_.find(request);
  if (entry == replies_.end() || !entry->second) return std::nullopt;
  return std::move(replies_.extract(entry).mapped());
}

void Core::stop_cluster() { outbox_.add(wire::Stop{}); }

void Core::on_envelope(const Bytes& envelope, Time now) {
  for (ByteReader reader(envelope.span()); !reader.done() && !gone_;) {
    wire::Received received = wire::read_message(reader);
    on_message(received, now);
    settle(now);
  }
}

void Core::on_message(wire::Received& received, Time now) {
  std::visit(Overloaded{[&](wire::Results& head) { on_results(head, received.records, now); },
                        [&](wire::Welcome& welcome) {
                          window_ = {welcome.window_bytes, welcome.max_task_bytes};
                          scheduler_ = std::move(welcome.location);
                          news_ = true;
                        },
                        [&](wire::Capacity& capacity) {
                          slots_ = capacity.slots;
                          for (Ticket* map : std::vector(maps_.begin(), maps_.end())) {
                            feed(*map, now);
                          }
                        },
                        [&](wire::Want& want) { on_want(want.id); },
                        [&](wire::WantValue& want) { on_want_value(want.task); },
                        [&](wire::Fetch& order) { on_fetch(order); },
                        [&](wire::Lost& lost) { on_lost(lost.task, lost.failure); },
                        [&](wire::Done& reply) { on_reply(reply.request, reply); },
                        [&](wire::Found& reply) { on_reply(reply.request, reply); },
                        [&](wire::Explanation& reply) { on_reply(reply.request, reply); },
                        [&](wire::StatusReply& reply) { on_reply(reply.request, reply); },
                        [&](wire::JobReply& reply) { on_reply(reply.request, reply); },
                        [&](wire::Waiting& waiting) {
                          const wire::Delay& delay = waiting.delay;
                          log::warning("{}: {} not started after {:.0f} s: {}", delay.kernel,
                                       delay.tasks == 1 ? "a task has"
                                                        : fmt::format("{} tasks have", delay.tasks),
                                       delay.waited_s, delay.reason);
                        },
                        [&](wire::Refused& reply) { on_reply(reply.request, reply); },
                        [&](wire::Goodbye&) {
                          dismissed_ = true;
                          close({FailureKind::cluster, "the cluster was stopped"});
                        },
                        [&](auto& /*other*/) { wire::throw_unexpected(received.message); }},
             received.message);
}

void Core::on_reply(wire::RequestId request, wire::Message reply) {
  if (backlog_.on_reply(request)) return return_room();
  const auto entry = replies_.find(request);
  if (entry == replies_.end()) return;
  entry->second = std::move(reply);
  news_ = true;
}

void Core::ask_for_receipt() {
  backlog_.on_asked(++last_request_);
  outbox_.add(wire::StatusRequest{last_request_});
}

void Core::on_want(const Digest& id) {
  // It may have been released since, and then the scheduler asks another.
  const auto held = std::ranges::find(held_, id, &wire::Upload::id);
  if (held != held_.end()) outbox_.add(*held);
}

std::vector<Ticket*> Core::unfinished() {
  std::vector<Ticket*> tickets(maps_.begin(), maps_.end());
  pending_.for_each([&](wire::TaskId /*task*/, const Pending& pending) {
    if (pending.piece.rows == 0) tickets.push_back(pending.ticket);
  });
  return tickets;
}

void Core::leave(const Failure& failure, Time now) {
  if (closed_) return;
  values_.for_each([&](wire::TaskId id, const Named& value) {
    if (value.ticket == nullptr || !value.ticket->stored || value.ticket->stored->settled) return;
    if (!value.passed || value.ticket->stored->asked) rescues_.push_back(id);
  });
  if (rescues_.empty()) return close(failure);
  closed_ = failure;
  news_ = true;
  for (Ticket* ticket : unfinished()) {
    withdraw(*ticket);
    fail(*ticket, failure);
  }
  settle(now);
}

void Core::close(const Failure& failure) {
  if (std::exchange(gone_, true)) return;
  if (!closed_) closed_ = failure;
  news_ = true;
  for (Ticket* ticket : unfinished()) fail(*ticket, failure);
  lose_stored(failure);
  pending_.clear();
  values_.clear();
  to_review_.clear();
  rescues_.clear();
  outbox_.take();
  outbox_.add(wire::Goodbye{});
}

}  // namespace kernelcast::detail
