#include "worker/mailbox.hpp"

#include <cerrno>

#include <sys/socket.h>

namespace kernelcast::worker::mailbox {
namespace {

/// A Command, with room for one descriptor.
struct Packet {
  explicit Packet(const Command& content) : command(content) {
    header.msg_iov = &part;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;

  Command command;
  iovec part{&command, sizeof command};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

bool send_command(int socket, const Command& command, int fd) {
  Packet packet(command);
  if (fd >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof fd);
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  } else {
    packet.header.msg_controllen = 0;
  }
  return ::sendmsg(socket, &packet.header, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof command;
}

std::optional<Command> receive_command(int socket, Descriptor& attached) {
  Packet packet({});
  ssize_t count = 0;
  do {
    count = ::recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC);
  } while (count < 0 && errno == EINTR);
  if (count != sizeof(Command)) return std::nullopt;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
    attached.reset(fd);
  }
  return packet.command;
}

}  // namespace kernelcast::worker::mailbox
