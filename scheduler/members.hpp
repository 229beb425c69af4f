// Clients and workers join, come back on a new connection, and leave.
#pragma once

#include "scheduler/state.hpp"

namespace kernelcast::scheduler {

/// These two take the place of the same peer's earlier connection. They throw an Error if there is
/// a later one, or if the hello is impossible.
void add_client(State& state, PeerId peer, const wire::ClientHello& hello);
void add_worker(State& state, PeerId peer, const wire::WorkerHello& hello);

/// Takes back the worker's tasks, and leaves it to hand over its values.
void on_drain(State& state, Worker& worker);

enum class Departure : std::uint8_t {
  announced,
  lost,  ///< One of a worker's tasks may be to blame.
};

/// Does nothing for a stranger. Leaves the state settled, and no mail for the peer.
void remove_member(State& state, PeerId peer, Departure departure);

}  // namespace kernelcast::scheduler
