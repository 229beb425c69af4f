#include "scheduler/transfers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "scheduler/ahead.hpp"
#include "scheduler/endings.hpp"
#include "scheduler/memoize.hpp"
#include "scheduler/probes.hpp"
#include "scheduler/queues.hpp"
#include "scheduler/routes.hpp"

namespace kernelcast::scheduler {
namespace {

using Stage = Copy::Stage;

/// With the scheduler as the source, after which there is no other way to try.
constexpr std::uint8_t most_troubles = 2;
constexpr std::size_t most_stray_pushes = 4096;
/// A fetch from a worker that has ended fails within this. One from a frozen worker wouldn't.
constexpr std::chrono::seconds orphan_patience(1);

void erase_copy(State& state, Value& value, Worker& worker) {
  end_transfer(state, value.copies.at(worker.peer));
  value.copies.erase(worker.peer);
  worker.values.erase(&value);
}

/// Returns whether there is another way to try.
bool note_trouble(State& state, Copy& copy) {
  copy.stage = Stage::wanted;
  if (copy.source == own_depot) return ++copy.troubles < most_troubles;
  if (find_holder(state, copy.source) != nullptr) {
    copy.relayed = true;
    copy.unshared = copy.unshared || copy.local;
  }
  return true;
}

/// Fails the tasks that wait for the value at that worker.
void fail_copy(State& state, Value& value, Worker& worker, const std::string& trouble) {
  const Failure failure{FailureKind::cluster, fmt::format("worker {} can't fetch an input: {}",
                                                          worker.hello.name, trouble)};
  std::vector<Task*> tasks;
  for (const Input& input : value.dependants) {
    if (input.task->worker == &worker) tasks.push_back(input.task);
  }
  for (Task* task : tasks) fail_task(state, *task, failure);
  erase_copy(state, value, worker);
}

void on_push_failed(State& state, Value& value, Worker& pusher, const std::string& trouble) {
  value.bulk->pusher.reset();
  if (value.maker != nullptr) return on_pull_failed(state, *value.maker);
  // It is pushed once more, since the trouble may be with a push for an earlier connection.
  if (++value.bulk->push_troubles < most_troubles) return;
  value.bulk->push_troubles = 0;
  if (state.leaving.contains(pusher.peer)) return forget_copy(state, value, pusher);
  const auto waited = [](const Copy& copy) { return copy.stage == Stage::wanted && copy.relayed; };
  const std::string cause =
      fmt::format("worker {} can't send it to the scheduler: {}", pusher.hello.name, trouble);
  std::vector<PeerId> peers;
  for (const auto& [peer, copy] : value.copies) {
    if (waited(copy)) peers.push_back(peer);
  }
  for (const PeerId peer : peers) fail_copy(state, value, holder_at(state, peer), cause);
  if (value.bulk->delivery && waited(*value.bulk->delivery)) {
    fail_delivery(state, value, {FailureKind::cluster, "can't fetch the result: " + cause});
  }
}

/// A client that has a value's bytes forgets how they were made, so a Redo that crossed the fetch's
/// end could no longer get its inputs. The client is asked for the bytes instead.
void on_delivered(State& state, Value& value) {
  value.bulk->delivery.reset();
  Task* redo = value.maker;
  if (redo == nullptr || !redo->is_redo()) return;
  withdraw_task(state, *redo);
  take_back_dependants(state, *redo);
  erase_task(state, *redo);
  value.stage = Value::Stage::lost;
}

/// Calls `visit` with each Copy whose latest Fetch named that source.
template <class Visit>
void for_each_receiver(Value& value, PeerId source, Visit visit) {
  for (auto& [peer, copy] : value.copies) {
    if (copy.source == source) visit(copy);
  }
  auto& delivery = value.bulk->delivery;
  if (delivery && delivery->source == source) visit(*delivery);
}

void activate_fetched_tasks(State& state, Worker& worker) {
  for (auto next = worker.fetching.begin(); next != worker.fetching.end();) {
    Task& task = *next++;
    const auto inputs = task.inputs();
    std::uint32_t& arrived = task.links->arrived;
    while (arrived < inputs.size() && inputs[arrived].value->is_at(worker.peer)) ++arrived;
    if (arrived == inputs.size()) activate_task(state, task);
  }
}

/// What the value's transfers and hashing had to do with a worker that is leaving.
void forget_worker(State& state, Value& value, const Worker& worker) {
  Bulk& bulk = *value.bulk;
  if (value.is_at(worker.peer)) {
    bulk.loss = fmt::format("worker {} left with its only copy", worker.hello.name);
  }
  bool is_sending = false;
  for_each_receiver(value, worker.peer, [&](Copy& copy) {
    // It was the worker's end that they met, not the lack of a route.
    copy.relayed = copy.unshared = false;
    is_sending = is_sending || copy.stage == Stage::coming;
  });
  if (is_sending) state.orphans.push_back({state.now + orphan_patience, id_of(value), worker.peer});
  if (bulk.hasher == worker.peer) bulk.hasher.reset();
  if (bulk.pusher == worker.peer) {
    bulk.pusher.reset();
    expect_stray_push(*value.client, value.id);
  }
  touch(state, value);
}

}  // namespace

void add_copy(Value& value, Worker& worker) {
  value.copies[worker.peer].stage = Stage::there;
  worker.values.insert(&value);
}

void supply(State& state, Value& value, Worker& worker) {
  if (!value.copies.try_emplace(worker.peer).second) return;
  worker.values.insert(&value);
  if (value.bulk) return route_value(state, value);
  add_copy(value, worker);
  state.mail[worker.peer].add(wire::Put{id_of(value), value.size_bytes, value.content});
}

bool has_source(const Value& value) {
  return value.bulk->on_shelf || value.bulk->pusher == value.client->peer ||
         std::ranges::any_of(value.copies,
                             [](const auto& copy) { return copy.second.stage != Stage::wanted; });
}

void on_get(State& state, Client& client, TaskId id) {
  Value* value = find_value(client, id);
  if (value == nullptr || !value->held || (value->maker != nullptr && !value->maker->is_redo())) {
    return state.mail[client.peer].add(
        wire::Lost{id, {FailureKind::cluster, "the cluster no longer holds the result"}});
  }
  if (value->stage == Value::Stage::ready && !value->bulk) return deliver_small(state, *value);
  if (!bulk_of(*value).delivery) value->bulk->delivery.emplace();
  touch(state, *value);
}

void deliver_small(State& state, const Value& value) {
  state.mail[value.client->peer].add(wire::Put{id_of(value), value.size_bytes, value.content});
}

void on_moved(State& state, Client& client, const wire::Moved& moved) {
  Value* value = find_value(client, moved.value.task);
  if (value == nullptr || !value->bulk) return;
  Bulk& bulk = *value->bulk;
  touch(state, *value);
  if (moved.trouble.empty()) return on_delivered(state, *value);
  if (value->stage == Value::Stage::arriving) {
    // The client is asked again, and decides when to give up.
    value->stage = Value::Stage::lost;
    bulk.loss = "it couldn't be sent to the scheduler: " + moved.trouble;
    return;
  }
  if (bulk.pusher == client.peer) return bulk.pusher.reset();
  if (bulk.delivery && bulk.delivery->stage == Stage::coming &&
      !note_trouble(state, *bulk.delivery)) {
    fail_delivery(state, *value,
                  {FailureKind::cluster, "can't fetch the result: " + moved.trouble});
  }
}

void on_moved(State& state, Worker& worker, const wire::Moved& moved) {
  Value* value = find_value(state, moved.value);
  if (value == nullptr || !value->bulk || !value->copies.contains(worker.peer) ||
      worker.fences.contains(moved.value))
    return;
  touch(state, *value);
  Copy& copy = value->copies.at(worker.peer);
  if (copy.stage == Stage::coming) {
    end_transfer(state, copy);
    if (moved.trouble.empty()) {
      copy.stage = Stage::there;
      activate_fetched_tasks(state, worker);
    } else if (!note_trouble(state, copy)) {
      fail_copy(state, *value, worker, moved.trouble);
    }
  } else if (value->bulk->pusher == worker.peer && !moved.trouble.empty()) {
    on_push_failed(state, *value, worker, moved.trouble);
  }
}

void fail_delivery(State& state, Value& value, const Failure& failure) {
  value.bulk->delivery.reset();
  state.mail[value.client->peer].add(wire::Lost{value.id, failure});
}

void redirect_orphans(State& state) {
  for (; !state.orphans.empty() && state.orphans.front().due <= state.now;
       state.orphans.pop_front()) {
    const Orphan& orphan = state.orphans.front();
    Value* value = find_value(state, orphan.value);
    if (value == nullptr || !value->bulk) continue;
    for_each_receiver(*value, orphan.source, [&](Copy& copy) {
      if (copy.stage != Stage::coming) return;
      end_transfer(state, copy);
      copy.stage = Stage::wanted;
    });
    touch(state, *value);
  }
}

void discard_result(State& state, Worker& worker, ValueId id) {
  if (Client* client = find_client(state, id.client)) {
    const Task* task = client->tasks.find(id.task);
    const Value* value = find_value(*client, id.task);
    if (task != nullptr && task->worker == &worker) {
      worker.leftovers.insert(id);
      return;
    }
    if (value != nullptr && value->copies.contains(worker.peer)) return;
  }
  state.mail[worker.peer].add(wire::Free{id.client}, id.task);
}

void drop_worker_copies(State& state, Value& value) {
  while (!value.copies.empty()) {
    const auto& [peer, copy] = *value.copies.begin();
    Worker& worker = holder_at(state, peer);
    state.mail[peer].add(wire::Free{value.client->id}, value.id);
    const bool is_moving =
        copy.stage == Stage::there ? value.bulk && value.bulk->pusher == peer : copy.ordered;
    if (is_moving) worker.fences[id_of(value)] = send_probe(state, worker);
    erase_copy(state, value, worker);
  }
}

void expect_stray_push(Client& client, TaskId id) {
  auto& strays = client.stray_pushes;
  if (strays.size() >= most_stray_pushes) strays.erase(strays.begin());
  strays.insert(id);
}

void drop_early_push(State& state, const Value& value) {
  if (value.client->early_pushes.erase(value.id) > 0) state.storage->drop(id_of(value));
}

void drop_all_copies(State& state, Value& value) {
  drop_worker_copies(state, value);
  if (!value.bulk) return;
  Bulk& bulk = *value.bulk;
  const bool is_coming = bulk.pusher || value.stage == Value::Stage::arriving;
  if (is_coming) expect_stray_push(*value.client, value.id);
  if (is_coming || bulk.on_shelf) state.storage->drop(id_of(value));
  bulk.on_shelf = bulk.pinned = false;
  bulk.pusher.reset();
}

std::vector<Value*> values_at(const Worker& worker) {
  std::vector<Value*> values(worker.values.begin(), worker.values.end());
  std::ranges::sort(values, {}, [](const Value* value) { return id_of(*value); });
  return values;
}

void forget_copy(State& state, Value& value, Worker& worker) {
  const bool was_pulled = value.maker != nullptr && value.bulk && value.bulk->pusher == worker.peer;
  if (value.bulk) forget_worker(state, value, worker);
  erase_copy(state, value, worker);
  if (was_pulled) on_pull_interrupted(state, *value.maker);
}

}  // namespace kernelcast::scheduler
