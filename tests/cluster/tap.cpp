#include "tap.hpp"

#include <array>

#include <arpa/inet.h>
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

}  // namespace

Tap::Tap(const std::filesystem::path& cluster_file, const std::filesystem::path& tapped_file)
    : listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      scheduler_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  auto cluster = wire::read_cluster_file(cluster_file);
  sockaddr_in far = loopback(wire::TcpAddress::parse(cluster.addresses.at(0)).port);
  sockaddr_in near = loopback(0);
  socklen_t size = sizeof near;
  if (::connect(scheduler_.get(), reinterpret_cast<sockaddr*>(&far), size) != 0 ||
      ::bind(listener_.get(), reinterpret_cast<sockaddr*>(&near), size) != 0 ||
      ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&near), &size) != 0 ||
      ::listen(listener_.get(), 1) != 0) {
    throw_errno("can't set up a tap");
  }
  cluster.addresses = {wire::TcpAddress{"127.0.0.1", ntohs(near.sin_port)}.url()};
  wire::write_cluster_file(tapped_file, cluster);
  thread_ = std::thread([this] { carry(); });
}

Tap::~Tap() {
  ::shutdown(listener_.get(), SHUT_RDWR);
  ::shutdown(scheduler_.get(), SHUT_RDWR);
  thread_.join();
}

void Tap::carry() {
  const Descriptor peer(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  const auto copy = [&](int from, int to, std::string& record) {
    std::array<char, 65536> bytes{};
    for (ssize_t count = 0; (count = ::read(from, bytes.data(), bytes.size())) > 0;) {
      {
        const std::scoped_lock lock(mutex_);
        record.append(bytes.data(), static_cast<std::size_t>(count));
      }
      if (::send(to, bytes.data(), static_cast<std::size_t>(count), MSG_NOSIGNAL) != count) break;
    }
    ::shutdown(to, SHUT_RDWR);
  };
  if (!peer) return;
  const std::jthread back([&] { copy(scheduler_.get(), peer.get(), from_scheduler_); });
  copy(peer.get(), scheduler_.get(), to_scheduler_);
}

std::string Tap::to_scheduler() const {
  const std::scoped_lock lock(mutex_);
  return to_scheduler_;
}

std::string Tap::from_scheduler() const {
  const std::scoped_lock lock(mutex_);
  return from_scheduler_;
}

}  // namespace kernelcast::testing
