#include "harness/meter.hpp"

#include <vector>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/failure.hpp"
#include "wire/address.hpp"
#include "wire/cluster_file.hpp"

namespace kernelcast::testing {
namespace {

sockaddr_in loopback(std::uint16_t port) {
  return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

/// Accepted sockets inherit the option.
Descriptor prompt_socket() {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return socket;
}

}  // namespace

Meter::Meter(const std::filesystem::path& cluster_file, std::filesystem::path metered_file)
    : file_(std::move(metered_file)), listener_(prompt_socket()) {
  auto cluster = wire::read_cluster_file(cluster_file);
  scheduler_port_ = wire::TcpAddress::parse(cluster.addresses.at(0)).port;
  sockaddr_in near = loopback(0);
  socklen_t size = sizeof near;
  if (::bind(listener_.get(), reinterpret_cast<sockaddr*>(&near), size) != 0 ||
      ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&near), &size) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    throw_errno("can't set up a meter");
  }
  cluster.addresses = {wire::TcpAddress{"127.0.0.1", ntohs(near.sin_port)}.url()};
  wire::write_cluster_file(file_, cluster);
  acceptor_ = std::thread([this] { accept_all(); });
}

Meter::~Meter() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  acceptor_.join();
  resume();
  for (const Connection& connection : connections_) {
    ::shutdown(connection.peer.get(), SHUT_RDWR);
    ::shutdown(connection.scheduler.get(), SHUT_RDWR);
  }
}

void Meter::stall_after(std::uint64_t size_bytes) {
  const std::scoped_lock lock(mutex_);
  limit_bytes_ = size_bytes;
  limit_changed_.notify_all();
}

void Meter::accept_all() {
  while (Descriptor peer{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    Descriptor scheduler = prompt_socket();
    sockaddr_in far = loopback(scheduler_port_);
    if (::connect(scheduler.get(), reinterpret_cast<sockaddr*>(&far), sizeof far) != 0) continue;
    const int near_end = peer.get();
    const int far_end = scheduler.get();
    connections_.push_back(
        {std::move(peer), std::move(scheduler),
         std::jthread([=, this] { carry(near_end, far_end, to_scheduler_); }),
         std::jthread([=, this] { carry(far_end, near_end, from_scheduler_); })});
  }
}

void Meter::carry(int from, int to, std::atomic<std::uint64_t>& count) {
  std::vector<char> bytes(256 << 10);
  std::uint64_t carried = 0;
  for (ssize_t size = 0; (size = ::read(from, bytes.data(), bytes.size())) > 0;) {
    if (std::unique_lock lock(mutex_); carried >= limit_bytes_) {
      ++stalled_;
      limit_changed_.wait(lock, [&] { return carried < limit_bytes_; });
      --stalled_;
    }
    carried += static_cast<std::uint64_t>(size);
    count += static_cast<std::uint64_t>(size);
    if (::send(to, bytes.data(), static_cast<std::size_t>(size), MSG_NOSIGNAL) != size) break;
  }
  ::shutdown(to, SHUT_RDWR);
}

}  // namespace kernelcast::testing
