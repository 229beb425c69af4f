// Finds a use for the values and running tasks that workers bring from an earlier connection.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// For a worker that has just joined.
void add_remnants(State& state, Worker& worker, std::span<const wire::Remnant> remnants);

/// Uses the remnant of that name, if there is one, or drops it, or leaves it to wait. To use it may
/// end its task.
void review_remnant(State& state, ValueId id);

/// Drops those of the client's remnants that it hasn't asked for.
void on_resumed(State& state, Client& client);
/// Drops those that have waited too long.
void expire_remnants(State& state);

/// The worker no longer has any task.
void forget_running_remnants(State& state, Worker& worker);
void forget_remnants(State& state, const Worker& worker);

}  // namespace kernelcast::scheduler
