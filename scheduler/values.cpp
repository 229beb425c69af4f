#include "scheduler/values.hpp"

#include "scheduler/digests.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/graph.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/recovery.hpp"
#include "scheduler/routes.hpp"
#include "scheduler/transfers.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Value::Stage;

void erase_value(State& state, Value& value) {
  drop_recipe(state, value);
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

/// For one that is ready or lost, and is wanted.
void review_bulk(State& state, Value& value) {
  Bulk& bulk = *value.bulk;
  if (bulk.fetched && value.dependants.empty()) drop_recipe(state, value);
  if (value.stage == Stage::ready && !has_source(value)) lose_value(state, value);
  if (value.stage == Stage::lost) return recover_value(state, value);
  route_value(state, value);
  ask_for_digest(state, value);
}

}  // namespace

void on_put(State& state, Client& client, const wire::Put& put) {
  const TaskId id = put.value.task;
  const bool is_large = put.content.size() != put.size_bytes;
  if ((is_large && !put.content.empty()) || put.size_bytes > wire::max_value_bytes) {
    throw FormatError("a client put a value of an impossible size");
  }
  if (client.tasks.find(id) != nullptr) throw FormatError("a client used one ID for two values");
  Value& value = client.values[id];
  if (value.stage != Stage::awaited) throw FormatError("a client used one ID for two values");
  value.client = &client;
  value.id = id;
  value.held = true;
  value.size_bytes = put.size_bytes;
  if (!is_large) {
    value.content = put.content;
    return release_dependants(state, value);
  }
  value.stage = Stage::arriving;
  value.bulk = std::make_unique<Bulk>();
  touch(state, value);
  if (client.early_pushes.erase(id) > 0) on_put_arrived(state, value);
}

void on_pushed(State& state, ValueId id, std::uint64_t size_bytes) {
  Client* client = find_client(state, id.client);
  if (client == nullptr) return state.storage->drop(id);
  Value* value = find_value(*client, id.task);
  Bulk* bulk = value == nullptr ? nullptr : value->bulk.get();
  if (bulk == nullptr) {
    if (client->stray_pushes.erase(id.task) > 0) return state.storage->drop(id);
    client->early_pushes.insert(id.task);
  } else if (value->stage == Stage::arriving) {
    value->size_bytes = size_bytes;
    on_put_arrived(state, *value);
  } else if (bulk->pusher) {
    bulk->pusher.reset();
    bulk->on_shelf = true;
    if (value->maker != nullptr) on_result_pulled(state, *value->maker);
    touch(state, *value);
  } else if (!bulk->on_shelf) {
    state.storage->drop(id);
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
  if (value.stage == Stage::awaited) value.stage = Stage::failed;
  disinherit_dependants(state, value);
  let_go(state, value);
}

void review_value(State& state, Value& value) {
  // It lasts until the client's answer, so that no later task asks a second time.
  if (value.stage == Stage::awaited) return;
  if (value.stage == Stage::failed) {
    disinherit_dependants(state, value);
    return erase_value(state, value);
  }
  if (value.held || !value.dependants.empty()) {
    const bool is_made = value.stage == Stage::ready || value.stage == Stage::lost;
    if (value.bulk && is_made) review_bulk(state, value);
  } else if (value.maker != nullptr) {
    abandon_task(state, *value.maker);
  } else if (value.recipes > 0) {
    drop_worker_copies(state, value);
  } else {
    erase_value(state, value);
  }
}

void erase_all_values(State& state, Client& client) {
  for (auto& [id, value] : client.values) drop_recipe(state, value);
  for (auto& [id, value] : client.values) drop_all_copies(state, value);
  client.values.clear();
  for (const TaskId id : client.early_pushes) state.storage->drop({client.id, id});
}

}  // namespace kernelcast::scheduler
