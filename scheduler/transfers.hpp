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
/// Answers the client's Get with Lost.
void fail_delivery(State& state, Value& value, const Failure& failure);

void drop_worker_copies(State& state, Value& value);
/// The shelf's too.
void drop_all_copies(State& state, Value& value);
/// For a worker that is leaving.
void forget_copies(State& state, Worker& worker);

}  // namespace kernelcast::scheduler
