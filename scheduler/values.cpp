#include "scheduler/values.hpp"

#include "scheduler/digests.hpp"
#include "scheduler/drain.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/remnants.hpp"
#include "scheduler/routes.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Value::Stage;

void erase_value(State& state, Value& value) {
  drop_early_push(state, value);
  drop_all_copies(state, value);
  value.client->values.erase(value.id);
}

void let_go(State& state, Value& value) {
  value.held = false;
  if (value.bulk) value.bulk->delivery.reset();
  touch(state, value);
}

void on_put_arrived(State& state, Value& value) {
  value.bulk->on_shelf = value.bulk->pinned = true;
  release_dependants(state, value);
}

/// For one that is ready, and is wanted.
void review_bulk(State& state, Value& value) {
  if (!state.leaving.empty()) hand_over(state, value);
  if (!has_source(value)) return lose_value(state, value);
  route_value(state, value);
  ask_for_digest(state, value);
}

/// A remnant has made the Put needless, but its push is under way.
void on_late_put(State& state, Value& value, bool is_large) {
  if (!is_large) return;
  Bulk& bulk = *value.bulk;
  if (value.client->early_pushes.erase(value.id) > 0) {
    bulk.on_shelf = bulk.pinned = true;
  } else {
    bulk.pusher = value.client->peer;
  }
  touch(state, value);
}

void on_push_arrived(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  bulk.pinned = bulk.pinned || bulk.pusher == value.client->peer;
  bulk.pusher.reset();
  bulk.push_troubles = 0;
  bulk.on_shelf = true;
  if (value.maker != nullptr) on_result_pulled(state, *value.maker);
  touch(state, value);
}

}  // namespace

void on_put(State& state, Client& client, const wire::Put& put) {
  const TaskId id = put.value.task;
  const bool is_large = put.content.size() != put.size_bytes;
  if ((is_large && !put.content.empty()) || put.size_bytes > wire::max_value_bytes) {
    throw FormatError("a client put a value of an impossible size");
  }
  if (client.tasks.find(id) != nullptr) throw FormatError("a client used one ID for two values");
  Value& value = value_named(client, id);
  const bool was_asked = std::exchange(value.asked, false);
  value.held = true;
  if (value.stage != Stage::lost) {
    if (!was_asked) throw FormatError("a client used one ID for two values");
    return on_late_put(state, value, is_large);
  }
  value.size_bytes = put.size_bytes;
  if (!is_large) {
    value.content = put.content;
    if (value.bulk && value.bulk->delivery) deliver_small(state, value);
    value.bulk.reset();
    return release_dependants(state, value);
  }
  bulk_of(value);
  touch(state, value);
  // Its bytes came too long ago, so it is asked for again once it is needed.
  if (!was_asked && client.stray_pushes.contains(id)) return;
  value.stage = Stage::arriving;
  if (client.early_pushes.erase(id) > 0) on_put_arrived(state, value);
}

void on_pushed(State& state, ValueId id, std::uint64_t size_bytes) {
  // The news comes from another thread, and the value may have been dropped meanwhile.
  if (!state.storage->has(id)) return;
  Client* client = find_client(state, id.client);
  if (client == nullptr) return state.storage->drop(id);
  client->early_pushes.erase(id.task);
  Value* value = find_value(*client, id.task);
  if (const Bulk* bulk = value == nullptr ? nullptr : value->bulk.get()) {
    if (value->stage == Stage::arriving) {
      value->size_bytes = size_bytes;
      return on_put_arrived(state, *value);
    }
    if (bulk->pusher) return on_push_arrived(state, *value);
    if (bulk->on_shelf) return;
  }
  const bool put_may_follow = value == nullptr ? client->tasks.find(id.task) == nullptr
                                               : value->asked || value->stage == Stage::lost;
  if (client->stray_pushes.erase(id.task) > 0 || !put_may_follow) return state.storage->drop(id);
  client->early_pushes.insert(id.task);
  state.early_pushes_due.emplace_back(state.now + wire::remnant_patience, id);
}

void expire_early_pushes(State& state) {
  for (auto& due = state.early_pushes_due; !due.empty(); due.pop_front()) {
    const auto [time, id] = due.front();
    Client* client = find_client(state, id.client);
    if (client == nullptr || !client->early_pushes.contains(id.task)) continue;
    if (state.now < time) return;
    if (const Value* value = find_value(*client, id.task); value != nullptr && value->asked)
      continue;
    client->early_pushes.erase(id.task);
    state.storage->drop(id);
    expect_stray_push(*client, id.task);
  }
}

void on_free(State& state, Client& client, ByteSpan records) {
  for (ByteReader reader(records); !reader.done();) {
    const auto id = reader.get<TaskId>();
    if (Value* value = find_value(client, id)) {
      let_go(state, *value);
    } else if (Task* task = client.tasks.find(id)) {
      abandon_task(state, *task);
    }
  }
}

void cancel_value(State& state, Value& value) {
  value.asked = false;
  if (value.stage == Stage::lost) value.stage = Stage::failed;
  disinherit_dependants(state, value);
  let_go(state, value);
}

void review_value(State& state, Value& value) {
  const bool is_wanted = value.stage != Stage::failed && (value.held || !value.dependants.empty());
  if (is_wanted) {
    if (!state.remnants.empty()) review_remnant(state, id_of(value));
    if (value.stage == Stage::ready && value.bulk) review_bulk(state, value);
    if (value.stage == Stage::lost) recover_value(state, value);
  } else if (value.maker != nullptr) {
    abandon_task(state, *value.maker);
  } else if (!value.asked) {
    // One that was asked for lasts until the answer, so that no later task asks a second time.
    const ValueId id = id_of(value);
    disinherit_dependants(state, value);
    erase_value(state, value);
    if (!state.remnants.empty()) review_remnant(state, id);
  } else if (value.bulk && !state.leaving.empty()) {
    hand_over(state, value);
  }
}

void erase_all_values(State& state, Client& client) {
  for (auto& [id, value] : client.values) drop_all_copies(state, value);
  client.values.clear();
  for (const TaskId id : client.early_pushes) state.storage->drop({client.id, id});
}

}  // namespace kernelcast::scheduler
