// The name of a connection, shared by the server and the state machine behind it.
#pragma once

#include <cstdint>

namespace kernelcast::wire {

/// One connection to a server. Never reused by that server.
enum class PeerId : std::uint64_t {};

}  // namespace kernelcast::wire
