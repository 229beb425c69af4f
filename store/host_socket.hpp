// Abstract Unix sockets between processes of one user, whose datagrams can carry a descriptor.
#pragma once

#include <optional>
#include <string>

#include "support/files.hpp"

namespace kernelcast::store {

// No call waits. Those that make a socket throw an Error.

Descriptor listen_on_host(const std::string& name);
/// Refuses a socket that is another user's.
Descriptor connect_on_host(const std::string& name);
/// Empty if nobody waits. Hangs up on other users.
Descriptor accept_on_host(int listener);

enum class Passed : std::uint8_t {
  yes,
  not_yet,        ///< The socket will signal when to try again.
  short_of_room,  ///< The system has too much in flight, and gives no signal.
  peer_gone,
};

/// `file` is -1 for none.
Passed send_datagram(int socket, ByteSpan bytes, int file);
/// Reads at most `most_bytes` of it. `file` stays empty if this process has no descriptor to spare.
Passed receive_datagram(int socket, std::size_t most_bytes, Buffer& bytes, Descriptor& file);

}  // namespace kernelcast::store
