#include "kernel_registry/compiler_protocol.hpp"

#include <cerrno>

#include <sys/socket.h>

#include "wire/codec.hpp"

namespace kernelcast::compiler_protocol {
namespace {

constexpr std::uint64_t max_message_bytes = std::uint64_t{1} << 33;

template <class Message>
bool send_message(int socket, const Message& message) {
  Buffer frame;
  frame.put<std::uint64_t>(0);
  codec::encode(frame, message);
  frame.put_at<std::uint64_t>(0, frame.size() - sizeof(std::uint64_t));
  for (ByteSpan rest = frame.span(); !rest.empty();) {
    const ssize_t count = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) rest = rest.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

bool fill(int socket, std::span<std::byte> rest) {
  while (!rest.empty()) {
    const ssize_t count = ::recv(socket, rest.data(), rest.size(), 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) rest = rest.subspan(static_cast<std::size_t>(count));
  }
  return true;
}

template <class Message>
std::optional<Message> receive_message(int socket) {
  std::uint64_t size = 0;
  if (!fill(socket, std::as_writable_bytes(std::span(&size, 1)))) return std::nullopt;
  if (size > max_message_bytes) throw FormatError("a compiler's message has an absurd length");
  Buffer content;
  if (!fill(socket, {content.extend(size), size})) return std::nullopt;
  return codec::decode<Message>(content.span());
}

}  // namespace

bool send(int socket, const Request& request) { return send_message(socket, request); }
bool send(int socket, const Reply& reply) { return send_message(socket, reply); }

std::optional<Request> receive_request(int socket) { return receive_message<Request>(socket); }
std::optional<Reply> receive_reply(int socket) { return receive_message<Reply>(socket); }

}  // namespace kernelcast::compiler_protocol
