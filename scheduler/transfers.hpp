// Keeps track of the copies of values: wanted, fetched, failed, freed or gone with a worker.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// The worker has made the value, and keeps it.
void add_copy(Value& value, Worker& worker);
/// Sees to it that a ready value reaches the worker, once.
void supply(State& state, Value& value, Worker& worker);

/// Whether a large value is on the shelf, at a worker, or may yet reach one.
bool has_source(const Value& value);

void on_get(State& state, Client& client, TaskId id);
void on_moved(State& state, Client& client, const wire::Moved& moved);
void on_moved(State& state, Worker& worker, const wire::Moved& moved);
/// Answers the client's Get of a value that has come out small on being made again.
void deliver_small(State& state, const Value& value);
/// Answers the client's Get with Lost.
void fail_delivery(State& state, Value& value, const Failure& failure);

/// Finds other sources for the fetches from lost workers that have neither ended nor failed.
void redirect_orphans(State& state);

/// Frees what a cancelled attempt left at the worker, once no later one has a use for the name.
void discard_result(State& state, Worker& worker, ValueId id);
/// Bytes that come under that ID will be dropped.
void expect_stray_push(Client& client, TaskId id);
/// Does nothing unless bytes came for the value ahead of a Put.
void drop_early_push(State& state, const Value& value);
void drop_worker_copies(State& state, Value& value);
/// The shelf's too.
void drop_all_copies(State& state, Value& value);
/// Those with a Copy for the worker, in the order of their IDs.
std::vector<Value*> values_at(const Worker& worker);
/// For a worker that is leaving, and needs no Free.
void forget_copy(State& state, Value& value, Worker& worker);

}  // namespace kernelcast::scheduler
