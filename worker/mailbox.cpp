#include "worker/mailbox.hpp"

#include <cerrno>
#include <system_error>
#include <thread>

#include <sys/socket.h>

namespace kernelcast::worker::mailbox {
namespace {

/// One message, with room for its descriptors.
class Packet {
 public:
  /// `content` outlives this.
  template <class Content>
  explicit Packet(Content& content) : part_{&content, sizeof content} {
    header_.msg_iov = &part_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
  }
  Packet(const Packet&) = delete;
  Packet& operator=(const Packet&) = delete;

  bool send(int socket, std::span<const int> descriptors, int flags) {
    header_.msg_controllen = descriptors.empty() ? 0 : CMSG_SPACE(descriptors.size_bytes());
    if (cmsghdr* rights = CMSG_FIRSTHDR(&header_)) {
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    ssize_t count = 0;
    do {
      count = ::sendmsg(socket, &header_, MSG_NOSIGNAL | flags);
    } while (count < 0 && errno == EINTR);
    return count > 0;
  }

  /// Returns as `recvmsg` does.
  ssize_t receive(int socket, std::vector<Descriptor>& attached, int flags) {
    attached.clear();
    ssize_t count = 0;
    // A peer that died with messages unread is reported once, ahead of what it had sent.
    do {
      count = ::recvmsg(socket, &header_, MSG_CMSG_CLOEXEC | flags);
    } while (count < 0 && (errno == EINTR || errno == ECONNRESET));
    const cmsghdr* rights = count < 0 ? nullptr : CMSG_FIRSTHDR(&header_);
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return count;
    ByteReader reader(std::as_bytes(std::span(CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0))));
    while (!reader.done()) attached.emplace_back(reader.get<int>());
    return count;
  }

 private:
  iovec part_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_command_blobs * sizeof(int))> control_{};
  msghdr header_{};
};

}  // namespace

bool send_command(int socket, const Command& command, std::span<const int> descriptors) {
  Command content = command;
  if (Packet(content).send(socket, descriptors, MSG_DONTWAIT)) return true;
  if (errno != EAGAIN && errno != ETOOMANYREFS) return false;
  throw LimitError("the worker can't pass so many large inputs at once; raise `ulimit -Hn`");
}

std::optional<Command> receive_command(int socket, std::vector<Descriptor>& attached) {
  Command command;
  if (Packet(command).receive(socket, attached, 0) != sizeof command) return std::nullopt;
  return command;
}

bool send_idle(int socket) {
  const Notice notice = Notice::idle;
  return ::send(socket, &notice, sizeof notice, MSG_NOSIGNAL) == sizeof notice;
}

void send_dying(int socket) {
  const Notice notice = Notice::dying;
  ::send(socket, &notice, sizeof notice, MSG_NOSIGNAL | MSG_DONTWAIT);
}

void send_blob(int socket, int descriptor) {
  // The limit on descriptors in flight counts those of all the user's processes, and nothing
  // signals that some have landed.
  constexpr int most_attempts = 5000;
  Notice notice = Notice::blob;
  for (int attempt = 1; !Packet(notice).send(socket, {&descriptor, 1}, 0); ++attempt) {
    if (errno != ETOOMANYREFS || attempt == most_attempts) {
      throw LimitError("the result can't be handed to the worker: " +
                       std::generic_category().message(errno));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Heard receive_notice(int socket) {
  Notice notice = Notice::idle;
  std::vector<Descriptor> attached;
  const ssize_t count = Packet(notice).receive(socket, attached, MSG_DONTWAIT);
  if (count <= 0) return {.closed = count == 0 || errno != EAGAIN};
  return {notice, attached.empty() ? Descriptor() : std::move(attached.front())};
}

}  // namespace kernelcast::worker::mailbox
