// How long values last: they are put, freed, cancelled, and erased once nothing needs them.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

void on_put(State& state, Client& client, const wire::Put& put);
void on_pushed(State& state, ValueId id, std::uint64_t size_bytes);
/// Drops the bytes that no Put has followed: a late push for an earlier connection, most likely.
void expire_early_pushes(State& state);
void on_free(State& state, Client& client, ByteSpan records);
/// The client's Cancel answers a WantValue, or has crossed the value's result.
void cancel_value(State& state, Value& value);

/// Does whatever a value that was touched now calls for. May erase it.
void review_value(State& state, Value& value);

/// For a client that has no tasks left.
void erase_all_values(State& state, Client& client);

}  // namespace kernelcast::scheduler
