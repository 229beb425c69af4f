// The far side of the bare relay: the least that ZeroMQ needs to take a call over Kernelcast's
// hops.
//
//   client -> broker -> worker -> runner, and back
//
// It keeps no state, checks nothing and decides nothing.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zmq.hpp>

#include "relay_call.hpp"
#include "support/process.hpp"

namespace kernelcast::bench {
namespace {

/// Prints the address that it has bound.
void broker(const std::string& address, const std::string& secret_key) {
  zmq::context_t context;
  zmq::socket_t socket(context, zmq::socket_type::router);
  if (!secret_key.empty()) {
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, secret_key);
  }
  socket.bind(address);
  fmt::print("{}", socket.get(zmq::sockopt::last_endpoint));
  std::fclose(stdout);
  for (zmq::message_t from, body; socket.recv(from) && socket.recv(body);) {
    const bool from_worker = from.to_string_view() == "w";
    socket.send(zmq::str_buffer(from_worker ? "c" : "w"), zmq::send_flags::sndmore);
    socket.send(body, zmq::send_flags::none);
  }
}

void runner(int socket, RelayCall* calls) {
  for (std::size_t count = 0; ::read(socket, &count, sizeof count) > 0;) {
    for (std::size_t index = 0; index < count; ++index) {
      calls[index].sum = calls[index].left + calls[index].right;
    }
    if (::write(socket, &count, sizeof count) < 0) break;
  }
}

/// Waits for the whole array as a kernel must, and adds one to each number where it lies.
void return_array(zmq::socket_t& socket, zmq::message_t& chunk) {
  std::vector<zmq::message_t> chunks;
  do {
    chunks.push_back(std::exchange(chunk, zmq::message_t()));
  } while (socket.recv(chunk) && !chunk.empty());
  for (zmq::message_t& part : chunks) {
    // A decrypted message isn't aligned.
    for (std::size_t at = 0; at < relay_chunk_bytes; at += sizeof(long)) {
      std::byte* place = part.data<std::byte>() + at;
      long number = 0;
      std::memcpy(&number, place, sizeof number);
      ++number;
      std::memcpy(place, &number, sizeof number);
    }
  }
  for (zmq::message_t& part : chunks) socket.send(part, zmq::send_flags::none);
}

void worker(const std::string& address, const std::string& public_key,
            const std::string& secret_key) {
  void* shared = ::mmap(nullptr, most_relay_calls * sizeof(RelayCall), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto [near, far] = socket_pair(SOCK_SEQPACKET);
  if (::fork() == 0) {
    near.reset();
    return runner(far.get(), static_cast<RelayCall*>(shared));
  }
  zmq::context_t context;
  zmq::socket_t socket(context, zmq::socket_type::dealer);
  socket.set(zmq::sockopt::routing_id, "w");
  if (!secret_key.empty()) {
    socket.set(zmq::sockopt::curve_serverkey, public_key);
    socket.set(zmq::sockopt::curve_publickey, public_key);
    socket.set(zmq::sockopt::curve_secretkey, secret_key);
  }
  socket.connect(address);
  for (zmq::message_t body; socket.recv(body);) {
    if (body.size() == relay_chunk_bytes) {
      return_array(socket, body);
      continue;
    }
    std::size_t count = body.size() / sizeof(RelayCall);
    std::memcpy(shared, body.data(), body.size());
    if (::write(near.get(), &count, sizeof count) < 0 ||
        ::read(near.get(), &count, sizeof count) <= 0) {
      break;
    }
    std::memcpy(body.data(), shared, body.size());
    socket.send(body, zmq::send_flags::none);
  }
}

}  // namespace
}  // namespace kernelcast::bench

/// Arguments: broker|worker, the parent's process ID, an address, and a key pair or two empty ones.
int main(int argc, char** argv) {
  if (argc != 6) return 2;
  kernelcast::follow_parent(static_cast<pid_t>(std::strtol(argv[2], nullptr, 10)), SIGKILL);
  if (std::string(argv[1]) == "broker") {
    kernelcast::bench::broker(argv[3], argv[5]);
  } else {
    kernelcast::bench::worker(argv[3], argv[4], argv[5]);
  }
}
