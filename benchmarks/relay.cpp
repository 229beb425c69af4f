#include "relay.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "comparison.hpp"
#include "harness/waiting.hpp"
#include "relay_call.hpp"
#include "support/programs.hpp"
#include "wire/keys.hpp"

namespace kernelcast::bench {

Relay::Relay(testing::Transport transport) {
  const bool tcp = transport == testing::Transport::tcp;
  const auto keys = tcp ? wire::KeyPair::generate() : wire::KeyPair();
  const auto role = [&](const std::string& name, const std::string& address) {
    return Command{find_program("kernelcast-bench-relay"),
                   {name, std::to_string(::getpid()), address, keys.public_key, keys.secret_key}};
  };

  auto [near, far] = socket_pair(SOCK_STREAM);
  Command broker =
      role("broker", tcp ? "tcp://127.0.0.1:0" : "ipc://" + (folder_.path() / "relay").string());
  broker.descriptors = {{STDOUT_FILENO, far.get()}};
  processes_.emplace_back(broker);
  far.reset();
  const std::string address(text_of(read_all(near.get(), "the relay's address").span()));
  processes_.emplace_back(role("worker", address));

  socket_.set(zmq::sockopt::routing_id, "c");
  socket_.set(zmq::sockopt::linger, 0);
  if (tcp) {
    socket_.set(zmq::sockopt::curve_serverkey, keys.public_key);
    socket_.set(zmq::sockopt::curve_publickey, keys.public_key);
    socket_.set(zmq::sockopt::curve_secretkey, keys.secret_key);
  }
  socket_.connect(address);

  // The broker drops messages until the worker has connected.
  socket_.set(zmq::sockopt::rcvtimeo, 200);
  zmq::message_t reply;
  const bool answered = testing::eventually([&] {
    send(1);
    return socket_.recv(reply).has_value();
  });
  verify(answered, "the relay");
  while (socket_.recv(reply)) {
  }
  socket_.set(zmq::sockopt::rcvtimeo, -1);
}

void Relay::send(std::size_t calls) {
  zmq::message_t message(calls * sizeof(RelayCall));
  for (std::size_t index = 0; index < calls; ++index) {
    const RelayCall call{++sent_, 1};
    std::memcpy(message.data<std::byte>() + (index * sizeof call), &call, sizeof call);
  }
  socket_.send(message, zmq::send_flags::none);
}

std::vector<long> Relay::next(std::span<const long> numbers) {
  constexpr std::size_t per_chunk = relay_chunk_bytes / sizeof(long);
  for (std::size_t at = 0; at < numbers.size(); at += per_chunk) {
    socket_.send(zmq::const_buffer(&numbers[at], relay_chunk_bytes));
  }
  socket_.send(zmq::const_buffer());
  std::vector<long> result(numbers.size());
  for (std::size_t at = 0; at < result.size(); at += per_chunk) {
    verify(socket_.recv(zmq::mutable_buffer(&result[at], relay_chunk_bytes)).has_value(),
           "the relay");
  }
  return result;
}

void Relay::receive() {
  zmq::message_t message;
  bool right = socket_.recv(message).has_value() && !message.empty();
  for (ByteReader reader({message.data<std::byte>(), message.size()}); !reader.done();) {
    const auto call = reader.get<RelayCall>();
    right = right && call.sum == call.left + call.right;
  }
  verify(right, "the relay");
}

}  // namespace kernelcast::bench
