#include "client/core.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "client/completions.hpp"
#include "client/remote_kernel.hpp"
#include "support/overloaded.hpp"
#include "wire/limits.hpp"

namespace kernelcast::detail {
namespace {

/// Whether other rows may fare better than those that gave this failure.
bool concerns_rows(FailureKind kind) {
  return kind != FailureKind::compile && kind != FailureKind::cluster &&
         kind != FailureKind::cancelled;
}

/// A worker has no labels, so what it says of wrong extents is worked out again here.
Failure row_failure(const Ticket& ticket, MapPlan::Piece piece, const Failure& failure) {
  try {
    if (failure.kind == FailureKind::argument && piece.rows == 1) {
      ticket.kernel->check_extents(ticket.map->plan.arguments_of(piece.first));
    }
  } catch (const ArgumentError& error) {
    return {FailureKind::argument, error.what()};
  }
  return ticket.kernel->labelled(failure);
}

void add_timing(Ticket& ticket, const wire::ResultRecord& result, float round_trip_s) {
  // A map waited as long as the first of its pieces to end.
  if (ticket.worker == nullptr) {
    ticket.queued_s = result.queued_s;
    ticket.compile_s = result.compile_s;
  }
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

Core::Core(wire::ClientId id) { outbox_.add(wire::ClientHello{id}); }

bool Core::has_room(std::size_t argument_bytes) const {
  const std::size_t cost_bytes = wire::window_cost_bytes(argument_bytes);
  if (argument_bytes > limits_->max_task_bytes || cost_bytes > limits_->window_bytes) {
    throw LimitError(fmt::format("its arguments are {} bytes, and one task may have {}",
                                 argument_bytes,
                                 std::min(limits_->max_task_bytes, limits_->window_bytes)));
  }
  return window_used_bytes_ + cost_bytes <= limits_->window_bytes;
}

wire::TaskId Core::send_task(Ticket& ticket, const wire::RunOptions& options, ByteSpan arguments,
                             MapPlan::Piece piece, Time now) {
  const wire::TaskId task = ++last_task_;
  const std::size_t cost_bytes = wire::window_cost_bytes(arguments.size());
  const auto rows =
      ticket.broadcasts ? wire::broadcast_rows : static_cast<std::uint32_t>(piece.rows);
  outbox_.add(wire::Tasks{.kernel = ticket.kernel->ref(), .options = options},
              wire::TaskRecord{.task = task, .rows = rows, .arguments = arguments});
  pending_.emplace(task, Pending{&ticket, now, cost_bytes, piece});
  window_used_bytes_ += cost_bytes;
  return task;
}

Core::Pending Core::take_pending(wire::TaskId task) {
  const Pending pending = *pending_.find(task);
  pending_.erase(task);
  window_used_bytes_ -= pending.cost_bytes;
  news_ = std::exchange(room_wanted_, false) || news_;
  return pending;
}

void Core::submit(Ticket& ticket, const wire::RunOptions& options, ByteSpan arguments, Time now) {
  ticket.task = send_task(ticket, options, arguments, {}, now);
}

void Core::start_map(Ticket& ticket, Time now) {
  maps_.insert(&ticket);
  try {
    feed(ticket, now);
  } catch (...) {
    cancel(ticket, now);
    throw;
  }
}

/// Sends the pieces that the map and the window have room for, and ends a map that is complete.
void Core::feed(Ticket& ticket, Time now) {
  Ticket::Map& map = *ticket.map;
  while (const auto piece = map.plan.next(slots_)) {
    piece_arguments_.clear();
    map.plan.pack(*piece, piece_arguments_);
    try {
      if (!has_room(piece_arguments_.size())) {
        if (!std::exchange(map.starved, true)) starved_.push_back(&ticket);
        break;
      }
    } catch (const LimitError& error) {
      map.plan.on_sent(*piece);
      map.plan.on_failure(*piece, ticket.kernel->labelled({FailureKind::limit, error.what()}), 0);
      continue;
    }
    wire::RunOptions options = map.options;
    // Running a piece's parts is its retry.
    if (piece->rows > 1) options.retries = 0;
    map.tasks.insert(send_task(ticket, options, piece_arguments_.span(), *piece, now));
    map.plan.on_sent(*piece);
  }
  map.rows_done.store(map.plan.rows_done(), std::memory_order_relaxed);
  if (map.plan.finished()) finish(ticket);
}

void Core::feed_starved(Time now) {
  while (!starved_.empty()) {
    Ticket& ticket = *starved_.front();
    starved_.pop_front();
    ticket.map->starved = false;
    const std::size_t others = starved_.size();
    feed(ticket, now);
    if (starved_.size() > others) break;
  }
}

/// Takes the ticket's tasks back from the cluster.
void Core::withdraw(Ticket& ticket) {
  const auto withdraw_task = [&](wire::TaskId task) {
    take_pending(task);
    outbox_.add(wire::Cancel{}, task);
  };
  if (!ticket.map) return withdraw_task(ticket.task);
  for (const wire::TaskId task : std::exchange(ticket.map->tasks, {})) withdraw_task(task);
}

void Core::cancel(Ticket& ticket, Time now) {
  withdraw(ticket);
  fail(ticket, {FailureKind::cancelled, "was cancelled"});
  feed_starved(now);
}

void Core::watch(Ticket& ticket, Ticket::Watcher watcher) {
  if (!ticket.watchers) ticket.watchers = std::make_unique<std::vector<Ticket::Watcher>>();
  auto& watchers = *ticket.watchers;
  if (watchers.size() == watchers.capacity()) {
    std::erase_if(watchers, [](const Ticket::Watcher& old) { return old.completions.expired(); });
  }
  watchers.push_back(std::move(watcher));
}

void Core::fail(Ticket& ticket, const Failure& failure) {
  ticket.failure = std::make_unique<Failure>(failure);
  finish(ticket);
}

void Core::finish(Ticket& ticket) {
  if (ticket.map) {
    maps_.erase(&ticket);
    if (ticket.map->starved) std::erase(starved_, &ticket);
  }
  news_ = news_ || ticket.awaited;
  const auto watchers = std::move(ticket.watchers);
  // The last touch: its owner may destroy it at once.
  ticket.done.store(true, std::memory_order_release);
  if (!watchers) return;
  for (const Ticket::Watcher& watcher : *watchers) {
    if (const auto completions = watcher.completions.lock()) completions->add(watcher.tag);
  }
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
  for (ByteReader reader(envelope.span()); !reader.done() && !closed_;) {
    wire::Received received = wire::read_message(reader);
    std::visit(Overloaded{[&](wire::Results& head) { on_results(head, received.records, now); },
                          [&](wire::Welcome& welcome) {
                            limits_ = welcome;
                            news_ = true;
                          },
                          [&](wire::Capacity& capacity) {
                            slots_ = capacity.slots;
                            for (Ticket* map : std::vector(maps_.begin(), maps_.end()))
                              feed(*map, now);
                          },
                          [&](wire::Want& want) { on_want(want.id); },
                          [&](wire::Done& reply) { on_reply(reply.request, reply); },
                          [&](wire::Found& reply) { on_reply(reply.request, reply); },
                          [&](wire::Explanation& reply) { on_reply(reply.request, reply); },
                          [&](wire::StatusReply& reply) { on_reply(reply.request, reply); },
                          [&](wire::Refused& reply) { on_reply(reply.request, reply); },
                          [&](wire::Goodbye&) {
                            dismissed_ = true;
                            close({FailureKind::cluster, "the cluster was stopped"});
                          },
                          [&](auto& /*other*/) { wire::throw_unexpected(received.message); }},
               received.message);
  }
}

void Core::on_reply(wire::RequestId request, wire::Message reply) {
  const auto entry = replies_.find(request);
  if (entry == replies_.end()) return;
  entry->second = std::move(reply);
  news_ = true;
}

void Core::on_want(const Digest& id) {
  // It may have been released since, and then the scheduler asks another.
  const auto held = std::ranges::find(held_, id, &wire::Upload::id);
  if (held != held_.end()) outbox_.add(*held);
}

void Core::on_results(const wire::Results& head, ByteSpan records, Time now) {
  const std::string* worker = &*worker_names_.insert(head.worker).first;
  for (ByteReader reader(records); !reader.done();) {
    const wire::ResultRecord result = wire::read_result(reader);
    if (pending_.find(result.task) == nullptr) continue;  // It was cancelled.
    const Pending pending = take_pending(result.task);
    Ticket& ticket = *pending.ticket;
    add_timing(ticket, result, seconds_between(pending.sent, now));
    ticket.worker = worker;
    try {
      add_output(ticket, pending.piece, result);
      if (!ticket.map) {
        on_task_result(ticket, result);
        continue;
      }
      ticket.map->tasks.erase(result.task);
      if (on_piece_result(ticket, pending.piece, result)) feed(ticket, now);
    } catch (const std::exception& error) {
      // A kernel can write over its own result, and a result can outgrow this process's memory.
      if (ticket.map) withdraw(ticket);
      fail(ticket, {FailureKind::cluster, fmt::format("can't take its result: {}", error.what())});
    }
  }
  feed_starved(now);
}

void Core::on_task_result(Ticket& ticket, const wire::ResultRecord& result) {
  if (result.outcome == wire::Outcome::failure) {
    return fail(ticket, wire::decode_failure(result.payload));
  }
  if (result.payload.size() <= ticket.small_payload.size()) {
    std::ranges::copy(result.payload, ticket.small_payload.begin());
    ticket.small_bytes = static_cast<std::uint8_t>(result.payload.size());
  } else {
    ticket.large_payload = std::make_shared<Buffer>(result.payload);
  }
  finish(ticket);
}

bool Core::on_piece_result(Ticket& ticket, MapPlan::Piece piece, const wire::ResultRecord& result) {
  MapPlan& plan = ticket.map->plan;
  if (result.outcome == wire::Outcome::value) {
    plan.on_value(piece, result.payload, result.run_s);
    return true;
  }
  const Failure failure = wire::decode_failure(result.payload);
  if (concerns_rows(failure.kind)) {
    plan.on_failure(piece, row_failure(ticket, piece, failure), result.run_s);
    return true;
  }
  withdraw(ticket);
  fail(ticket, failure);
  return false;
}

void Core::close(const Failure& failure) {
  if (closed_) return;
  closed_ = failure;
  news_ = true;
  pending_.for_each([&](wire::TaskId /*task*/, const Pending& pending) {
    if (pending.piece.rows == 0) fail(*pending.ticket, failure);
  });
  pending_.clear();
  while (!maps_.empty()) fail(**maps_.begin(), failure);
  outbox_.take();
  outbox_.add(wire::Goodbye{});
}

}  // namespace kernelcast::detail
