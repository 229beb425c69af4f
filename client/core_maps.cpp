// A map's way through the client's state machine: it waits for its inputs, then sends its pieces.
#include "client/core.hpp"
#include "client/remote_kernel.hpp"

namespace kernelcast::detail {
namespace {

/// Whether other rows may fare better than those that gave this failure.
bool concerns_rows(FailureKind kind) {
  return kind != FailureKind::compile && kind != FailureKind::cluster &&
         kind != FailureKind::cancelled;
}

wire::RunOptions options_for(MapPlan::Piece piece, wire::RunOptions options) {
  options.losses = piece.losses;
  if (piece.rows == 1) return options;
  // Running a piece's parts is its retry.
  options.retries = 0;
  // A piece is meant to take milliseconds. One that takes far longer is stopped and run in parts,
  // so that only single rows are ever given the whole timeout.
  constexpr double least_s = 0.05;
  options.timeout_s = std::min(options.timeout_s, std::max(least_s, options.timeout_s / 100));
  // An enlarged one would keep many costly rows from the other slots, so it always has a limit.
  constexpr double enlarged_s = 0.25;
  if (piece.enlarged && (options.timeout_s == 0 || options.timeout_s > enlarged_s)) {
    options.timeout_s = enlarged_s;
  }
  return options;
}

/// A worker has no labels, so what it says of wrong extents is worked out again here.
Failure row_failure(const Ticket& ticket, MapPlan::Piece piece, const Failure& failure) {
  try {
    if (failure.kind == FailureKind::argument && piece.rows == 1 && ticket.map->needs.empty()) {
      ticket.kernel->check_extents(ticket.map->plan.arguments_of(piece.first));
    }
  } catch (const ArgumentError& error) {
    return {FailureKind::argument, error.what()};
  }
  return ticket.kernel->labelled(failure);
}

}  // namespace

void Core::start_map(Ticket& ticket, Time now) {
  Ticket::Map& map = *ticket.map;
  ticket.task = ++last_task_;
  maps_.insert(&ticket);
  if (!map.needs.empty()) ticket.inputs = std::make_unique<std::vector<wire::TaskId>>();
  for (const Need& need : map.needs) {
    Named& source = track(*need.source);
    ++source.holders;
    source.passed = true;
    ticket.inputs->push_back(need.source->task);
    if (need.source->done) continue;
    track(ticket);
    source.waiters.push_back(ticket.task);
    ++map.unfinished_needs;
  }
  link_map(ticket, now);
  settle(now);
}

/// Starts the map if its inputs have ended well, and ends it if one has failed.
void Core::link_map(Ticket& ticket, Time now) {
  Ticket::Map& map = *ticket.map;
  for (std::size_t index = 0; index < map.needs.size(); ++index) {
    map.needs[index].source = values_.find((*ticket.inputs)[index])->ticket;
    if (const auto cause = cause_of(*map.needs[index].source)) return inherit(ticket, *cause);
  }
  if (map.unfinished_needs > 0) return;
  for (const Need& need : map.needs) {
    const wire::TaskId value = hold(need);
    ticket.inputs->push_back(value);
    map.references.put(wire::Reference{need.input, value});
    if (const auto& lost = values_.find(value)->lost) return inherit(ticket, *lost);
  }
  feed(ticket, now);
}

/// Sends the pieces that the map and the window have room for, and ends a map that is complete.
void Core::feed(Ticket& ticket, Time now) {
  Ticket::Map& map = *ticket.map;
  if (map.unfinished_needs > 0) return;
  const bool one_host = terms() && carrier_->stays_on_host(terms()->location);
  try {
    while (const auto piece = map.plan.next(slots(), one_host)) {
      if (send_piece(ticket, *piece, now)) continue;
      if (!std::exchange(map.starved, true)) starved_.push_back(&ticket);
      break;
    }
  } catch (const std::exception& error) {
    withdraw(ticket);
    return fail(ticket, failure_of(error, FailureKind::limit));
  }
  map.rows_done.store(map.plan.rows_done(), std::memory_order_relaxed);
  if (map.plan.finished()) finish(ticket);
}

bool Core::send_piece(Ticket& ticket, MapPlan::Piece piece, Time now) {
  Ticket::Map& map = *ticket.map;
  const std::size_t about_bytes = map.plan.packed_bytes(piece);
  // The map's dependants may fill half of the window, or with large arguments all of it. So a
  // record stays within the other half, and one piece may always have large arguments.
  const std::size_t large_bytes =
      std::clamp(window_.half_bytes() / 2, wire::large_value_bytes,
                 map.plan.memoizes() ? wire::large_value_bytes : wire::large_piece_bytes);
  const auto has_room = [&](Load load) {
    return map.tasks.empty() ? window_.takes_record(load.record_bytes) : window_.takes(load);
  };
  Call call{.options = options_for(piece, map.options), .needs = map.needs};
  try {
    if (about_bytes >= large_bytes && !has_room({0, about_bytes})) return false;
    call.arguments = pack_by_size(*carrier_, about_bytes, large_bytes, [&](ByteSink& sink) {
      map.plan.pack(piece, ticket.kernel->inputs(), sink);
    });
    if (map.plan.memoizes()) call.description = map.plan.describe(piece, ticket.kernel->inputs());
    if (!has_room(call.load())) return false;
  } catch (const LimitError& error) {
    map.plan.on_sent(piece);
    map.plan.on_failure(piece, ticket.kernel->labelled({FailureKind::limit, error.what()}), 0);
    return true;
  }
  Buffer references(map.references.span());
  map.tasks.insert(send_task(ticket, call, references, piece, now));
  map.plan.on_sent(piece);
  return true;
}

void Core::feed_starved(Time now) {
  // Each gets a turn, since one that has nothing out may fit where another doesn't.
  for (std::size_t turns = starved_.size(); turns > 0 && !starved_.empty(); --turns) {
    Ticket& ticket = *starved_.front();
    starved_.pop_front();
    ticket.map->starved = false;
    const std::size_t others = starved_.size();
    feed(ticket, now);
    if (starved_.size() > others && ticket.map->tasks.empty()) break;
  }
}

void Core::on_piece_result(Ticket& ticket, const wire::ResultRecord& result, Time now) {
  if (result.outcome == wire::Outcome::stored) {
    Pending& pending = *pending_.find(result.task);
    pending.fetching = true;
    pending.run_s = result.run_s;
    return uplink_.report(wire::Get{result.task});
  }
  MapPlan& plan = ticket.map->plan;
  const MapPlan::Piece piece = take_pending(result.task).piece;
  if (result.outcome == wire::Outcome::value) {
    plan.on_value(piece, Bytes::copy_of(result.payload), result.run_s);
    return feed(ticket, now);
  }
  if (result.outcome == wire::Outcome::suspect) {
    plan.on_suspect(piece);
    return feed(ticket, now);
  }
  if (result.outcome == wire::Outcome::inherited) {
    withdraw(ticket);
    return inherit(ticket, cause_of(result));
  }
  const Failure failure = wire::decode_failure(result.payload);
  if (!concerns_rows(failure.kind)) {
    withdraw(ticket);
    return fail(ticket, failure);
  }
  plan.on_failure(piece, row_failure(ticket, piece, failure), result.run_s);
  feed(ticket, now);
}

void Core::on_piece_fetched(wire::TaskId task, const Fetched& fetched, Time now) {
  const Pending pending = take_pending(task);
  try {
    pending.ticket->map->plan.on_value(pending.piece, fetched.content, pending.run_s);
  } catch (const std::exception& error) {
    return give_up(*pending.ticket, error);
  }
  feed(*pending.ticket, now);
}

/// Its stored result was lost on the way here.
void Core::repeat_piece(wire::TaskId task, Time now) {
  const Pending pending = take_pending(task);
  uplink_.report(wire::Cancel{}, task);
  pending.ticket->map->plan.on_lost(pending.piece);
  feed(*pending.ticket, now);
}

void Core::on_piece_lost(wire::TaskId task, const Failure& failure) {
  Ticket& ticket = *pending_.find(task)->ticket;
  withdraw(ticket);
  fail(ticket, failure);
}

}  // namespace kernelcast::detail
