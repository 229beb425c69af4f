#include "scheduler/routes.hpp"

#include <algorithm>
#include <string_view>

namespace kernelcast::scheduler {
namespace {

using Stage = Copy::Stage;

/// To workers of other hosts, at once. So few make each copy a source early, and the tree wide.
constexpr std::size_t most_from_worker = 2;
constexpr std::size_t most_from_scheduler = 4;

bool has_room(const Source& source, PeerId peer) {
  return source.sending < (peer == own_depot ? most_from_scheduler : most_from_worker);
}

Source* find_source(State& state, PeerId peer) {
  if (peer == own_depot) return &state.source;
  Worker* worker = find_holder(state, peer);
  return worker == nullptr ? nullptr : &worker->source;
}

/// One pass over one value's copies.
class Router {
 public:
  Router(State& state, Value& value)
      : state_(state), value_(value), bulk_(*value.bulk), own_(state.storage->location()) {
    for (const auto& [peer, copy] : value.copies) {
      Worker& worker = holder_at(state, peer);
      const wire::Location& location = worker.hello.location;
      if (copy.stage == Stage::coming) note_coming(location);
      if (copy.stage != Stage::there) continue;
      holders_.emplace(location.host, &worker);
      if (!location.urls.empty()) servers_.push_back(&worker);
    }
    // Those with the fewest transfers are taken first, from the back.
    std::ranges::sort(servers_, std::greater(), [](const Worker* worker) {
      return std::pair(worker->source.sending, worker->peer);
    });
    open_ = servers_;
  }

  /// A client's fetch never waits for room, since somebody waits for it and it happens only once.
  void route_to_client(Copy& copy) {
    const Client& client = *value_.client;
    if (route_on_host(copy, client.peer, client.host)) return;
    if (!bulk_.on_shelf && !copy.relayed && !servers_.empty()) {
      start(copy, client.peer, servers_.back()->peer, false);
    } else if (reach_shelf(copy)) {
      start(copy, client.peer, own_depot, false);
    }
  }

  void route_to_worker(Copy& copy, const Worker& worker) {
    const wire::Location& location = worker.hello.location;
    if (!route_on_host(copy, worker.peer, location.host)) {
      if (const auto source = choose_remote_source(copy)) {
        start(copy, worker.peer, *source, false);
        copy.counted = true;
        ++find_source(state_, *source)->sending;
      }
    }
    if (copy.stage == Stage::coming) note_coming(location);
  }

 private:
  void note_coming(const wire::Location& location) {
    awaiting_hosts_.insert(location.host);
    server_coming_ = server_coming_ || !location.urls.empty();
  }

  void start(Copy& copy, PeerId to, PeerId source, bool local) {
    copy.stage = Stage::coming;
    copy.source = source;
    copy.ordered = true;
    copy.local = local;
    const wire::Location& from =
        source == own_depot ? own_ : holder_at(state_, source).hello.location;
    state_.mail[to].add(wire::Fetch{id_of(value_), value_.size_bytes, from});
  }

  /// Returns whether the value is on that host or on its way there, and so mustn't cross again.
  bool route_on_host(Copy& copy, PeerId to, const std::string& host) {
    if (bulk_.on_shelf && host == own_.host) {
      start(copy, to, own_depot, true);
      return true;
    }
    if (copy.unshared) return false;
    if (const auto holder = holders_.find(host); holder != holders_.end()) {
      start(copy, to, holder->second->peer, true);
      return true;
    }
    return awaiting_hosts_.contains(host) || (bulk_.pusher && host == own_.host);
  }

  /// Empty if the copy must wait.
  std::optional<PeerId> choose_remote_source(Copy& copy) {
    if (!copy.relayed && (!servers_.empty() || server_coming_)) return choose_server();
    if (!reach_shelf(copy)) return std::nullopt;
    if (has_room(state_.source, own_depot)) return own_depot;
    state_.source.blocked.insert(id_of(value_));
    return std::nullopt;
  }

  std::optional<PeerId> choose_server() {
    for (; !open_.empty(); open_.pop_back()) {
      Worker& server = *open_.back();
      if (has_room(server.source, server.peer)) {
        std::ranges::rotate(open_, open_.end() - 1);
        return server.peer;
      }
      server.source.blocked.insert(id_of(value_));
    }
    return std::nullopt;
  }

  /// Returns whether the value is on the scheduler's shelf, and otherwise sends for it.
  bool reach_shelf(Copy& copy) {
    if (bulk_.on_shelf) return true;
    if (holders_.empty()) return false;
    copy.relayed = true;
    const auto near = holders_.find(own_.host);
    if (bulk_.pusher || (near == holders_.end() && awaiting_hosts_.contains(own_.host)))
      return false;
    bulk_.pusher = (near != holders_.end() ? near : holders_.begin())->second->peer;
    state_.mail[*bulk_.pusher].add(wire::Push{id_of(value_)});
    return false;
  }

  State& state_;
  Value& value_;
  Bulk& bulk_;
  const wire::Location& own_;
  std::map<std::string_view, Worker*> holders_;  ///< One for each host.
  std::set<std::string_view> awaiting_hosts_;
  std::vector<Worker*> servers_;  ///< The holders that have a data port.
  std::vector<Worker*> open_;     ///< Those of them that may still have room.
  bool server_coming_ = false;
};

bool relay_has_served(const Value& value) {
  const Bulk& bulk = *value.bulk;
  return bulk.on_shelf && !bulk.pinned && !bulk.delivery && value.dependants.empty() &&
         !value.copies.empty() && std::ranges::all_of(value.copies, [](const auto& copy) {
           return copy.second.stage == Stage::there;
         });
}

}  // namespace

void route_value(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  if (relay_has_served(value)) {
    bulk.on_shelf = false;
    return state.storage->drop(id_of(value));
  }
  Router router(state, value);
  for (auto& [peer, copy] : value.copies) {
    if (copy.stage == Stage::wanted) router.route_to_worker(copy, holder_at(state, peer));
  }
  if (bulk.delivery && bulk.delivery->stage == Stage::wanted)
    router.route_to_client(*bulk.delivery);
}

void end_transfer(State& state, Copy& copy) {
  if (!std::exchange(copy.counted, false)) return;
  if (Source* source = find_source(state, copy.source)) {
    --source->sending;
    state.touched_sources.push_back(copy.source);
  }
}

void review_source(State& state, PeerId peer) {
  Source* source = find_source(state, peer);
  while (source != nullptr && has_room(*source, peer) && !source->blocked.empty()) {
    Value* value = find_value(state, source->blocked.extract(source->blocked.begin()).value());
    if (value != nullptr && value->bulk && value->stage == Value::Stage::ready) {
      route_value(state, *value);
    }
  }
}

}  // namespace kernelcast::scheduler
