// The client's connection: its opening and closing, its kernels, and its requests.
#include "client/core.hpp"

#include <algorithm>

#include "support/log.hpp"
#include "support/overloaded.hpp"

namespace kernelcast::detail {
namespace {

/// So that nothing depends on addresses, which differ from run to run.
std::vector<Ticket*> oldest_first(const std::unordered_set<Ticket*>& maps) {
  std::vector<Ticket*> tickets(maps.begin(), maps.end());
  std::ranges::sort(tickets, {}, &Ticket::task);
  return tickets;
}

}  // namespace

Core::Core(wire::ClientId id, std::string host, Carrier& carrier, std::size_t max_lineage_bytes)
    : carrier_(&carrier), uplink_(id, std::move(host)), lineage_(offers_, max_lineage_bytes) {}

Core::Offered Core::offer(const wire::Identity& identity, Bytes body, bool confirm) {
  const wire::RequestId request = confirm ? requests_.new_number() : 0;
  if (confirm) requests_.expect(request);
  return {offers_.add(identity, std::move(body), request), request};
}

void Core::stop_cluster() {
  stopping_ = true;
  uplink_.send(wire::Stop{});
}

void Core::on_envelope(const Bytes& envelope, Time now) {
  for (ByteReader reader(envelope.span()); !reader.done() && !uplink_.closed();) {
    wire::Received received = wire::read_message(reader);
    on_message(received, now);
    settle(now);
  }
}

void Core::on_message(wire::Received& received, Time now) {
  std::visit(Overloaded{[&](wire::Results& head) { on_results(head, received.records, now); },
                        [&](wire::Welcome& welcome) { on_welcome(std::move(welcome), now); },
                        [&](wire::Capacity& capacity) { on_capacity(capacity.slots, now); },
                        [&](wire::Want& want) { offers_.on_want(want.id); },
                        [&](wire::WantValue& want) { on_want_value(want, now); },
                        [&](wire::Put& put) {
                          take_fetched(put.value.task, {Bytes::copy_of(put.content.span())}, now);
                        },
                        [&](wire::Fetch& order) { on_fetch(order); },
                        [&](wire::Lost& lost) { on_lost(lost.task, lost.failure); },
                        [&](wire::Done& reply) { on_reply(reply.request, reply); },
                        [&](wire::Found& reply) { on_reply(reply.request, reply); },
                        [&](wire::Explanation& reply) { on_reply(reply.request, reply); },
                        [&](wire::StatusReply& reply) { on_reply(reply.request, reply); },
                        [&](wire::JobReply& reply) { on_reply(reply.request, reply); },
                        [&](wire::ActivityReply& reply) { on_reply(reply.request, reply); },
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

void Core::on_capacity(std::uint64_t slots, Time now) {
  uplink_.on_capacity(slots);
  advance(now);
  for (Ticket* map : oldest_first(maps_)) feed(*map, now);
}

void Core::on_reply(wire::RequestId request, wire::Message reply) {
  if (backlog_.on_reply(request)) return return_room();
  if (offers_.on_reply(request)) requests_.send_due();
  news_ = requests_.on_reply(request, std::move(reply)) || news_;
}

void Core::ask_for_receipt() {
  const wire::RequestId request = requests_.new_number();
  backlog_.on_asked(request);
  uplink_.send(wire::StatusRequest{request});
}

std::vector<Ticket*> Core::unfinished() {
  std::vector<Ticket*> tickets = oldest_first(maps_);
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
  if (uplink_.closed()) return;
  if (!closed_) closed_ = failure;
  news_ = true;
  for (Ticket* ticket : unfinished()) fail(*ticket, failure);
  lose_stored(failure);
  pending_.clear();
  values_.clear();
  to_review_.clear();
  rescues_.clear();
  lineage_.clear();
  transfers_.drop_all();
  uplink_.close();
}

}  // namespace kernelcast::detail
