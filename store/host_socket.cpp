#include "store/host_socket.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "support/failure.hpp"

namespace kernelcast::store {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

/// `attach` is `bind` or `connect`.
template <class Attach>
Descriptor open_socket(const std::string& name, Attach attach, std::string_view failure) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) throw FormatError("a socket's name is too long");
  std::ranges::copy(name, &address.sun_path[1]);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0));
  if (!socket || attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) {
    throw_errno(failure);
  }
  return socket;
}

bool is_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
}

/// Has room for one descriptor only, so the system closes any others that arrive.
struct Datagram {
  Datagram(const std::byte* data, std::size_t size)
      : content{const_cast<std::byte*>(data), size},  // NOLINT(*-const-cast): for iovec.
        header{.msg_iov = &content,
               .msg_iovlen = 1,
               .msg_control = control.data(),
               .msg_controllen = CMSG_LEN(sizeof(int))} {}

  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec content;
  msghdr header;
};

}  // namespace

Descriptor listen_on_host(const std::string& name) {
  constexpr std::string_view failure = "can't listen for this host's processes";
  Descriptor socket = open_socket(name, ::bind, failure);
  if (::listen(socket.get(), SOMAXCONN) != 0) throw_errno(failure);
  return socket;
}

Descriptor connect_on_host(const std::string& name) {
  Descriptor socket = open_socket(name, ::connect, "can't reach the process on this host");
  if (!is_same_user(socket.get())) throw ClusterError("the process on this host is another user's");
  return socket;
}

Descriptor accept_on_host(int listener) {
  while (true) {
    Descriptor socket(::accept4(listener, nullptr, nullptr, socket_flags));
    if (socket) {
      if (is_same_user(socket.get())) return socket;
    } else if (errno == EAGAIN) {
      return {};
    } else if (errno != ECONNABORTED) {
      throw_errno("can't accept a process of this host");
    }
  }
}

Passed send_datagram(int socket, ByteSpan bytes, int file) {
  Datagram datagram(bytes.data(), bytes.size());
  const cmsghdr rights{CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(datagram.control.data(), &rights, sizeof rights);
  std::memcpy(datagram.control.data() + CMSG_LEN(0), &file, sizeof file);
  if (file < 0) datagram.header.msg_controllen = 0;
  if (::sendmsg(socket, &datagram.header, MSG_NOSIGNAL) >= 0) return Passed::yes;
  if (errno == EAGAIN) return Passed::not_yet;
  const bool passing = errno == ETOOMANYREFS || errno == ENOBUFS || errno == ENOMEM;
  return passing ? Passed::short_of_room : Passed::peer_gone;
}

Passed receive_datagram(int socket, std::size_t most_bytes, Buffer& bytes, Descriptor& file) {
  bytes.clear();
  Datagram datagram(bytes.extend(most_bytes), most_bytes);
  const ssize_t size = ::recvmsg(socket, &datagram.header, MSG_CMSG_CLOEXEC);
  if (size < 0) return errno == EAGAIN ? Passed::not_yet : Passed::peer_gone;
  bytes.truncate(static_cast<std::size_t>(size));
  const cmsghdr* const rights = CMSG_FIRSTHDR(&datagram.header);
  int number = -1;
  if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS &&
      rights->cmsg_len == CMSG_LEN(sizeof number)) {
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
  }
  file.reset(number);
  return size == 0 ? Passed::peer_gone : Passed::yes;
}

}  // namespace kernelcast::store
