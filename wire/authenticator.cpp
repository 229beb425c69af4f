#include "wire/authenticator.hpp"

#include <string_view>
#include <vector>

#include "support/log.hpp"
#include "wire/keys.hpp"

namespace kernelcast::wire {
namespace {

constexpr std::string_view user_id = "member";

// The frames of a request, by ZeroMQ's RFC 27.
enum Part : std::uint8_t { sequence = 1, address = 3, mechanism = 5, credentials = 6 };

}  // namespace

Authenticator::Authenticator(boost::asio::io_context& io, zmq::context_t& context,
                             const std::string& member_public_key)
    : member_key_(decode_key(member_public_key)), socket_(io, context, zmq::socket_type::rep) {
  socket_.handle().bind("inproc://zeromq.zap.01");
  socket_.watch([this] { answer_requests(); });
}

bool Authenticator::admitted(zmq::message_t& message) {
  const char* user = zmq_msg_gets(message.handle(), "User-Id");
  return user != nullptr && user == user_id;
}

void Authenticator::answer_requests() {
  std::vector<std::string> request;
  for (zmq::message_t part; socket_.receive(part);) {
    request.push_back(part.to_string());
    if (part.more()) continue;

    request.resize(credentials + 1);
    // Only ipc sockets are bound without CURVE, and their folder's mode has kept strangers out.
    const bool known = request[mechanism] == "NULL" ||
                       (request[mechanism] == "CURVE" && request[credentials] == member_key_);
    if (!known)
      log::warning("refused a peer at {}: its key is not this cluster's", request[address]);
    const std::array<std::string_view, 6> reply{"1.0", request[sequence],    known ? "200" : "400",
                                                "",    known ? user_id : "", ""};
    for (const auto& text : reply) {
      zmq::message_t frame(text.data(), text.size());
      socket_.send(frame, &text != &reply.back());
    }
    request.clear();
  }
}

}  // namespace kernelcast::wire
