#include "wire/address.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include "support/failure.hpp"

namespace kernelcast::wire {
namespace {

void add_numeric(std::vector<TcpAddress>& addresses, const sockaddr* address, std::uint16_t port) {
  const socklen_t size = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  std::array<char, NI_MAXHOST> host{};
  if (::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return;
  }
  const auto same = [&](const TcpAddress& other) { return other.host == host.data(); };
  if (std::none_of(addresses.begin(), addresses.end(), same)) {
    addresses.push_back({host.data(), port});
  }
}

}  // namespace

TcpAddress TcpAddress::parse(std::string_view text) {
  std::string_view rest = text;
  if (rest.starts_with("tcp://")) rest.remove_prefix(6);
  const std::size_t colon = rest.rfind(':');
  std::string_view host = rest.substr(0, colon);
  const std::string_view digits = colon == std::string_view::npos ? "" : rest.substr(colon + 1);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);

  TcpAddress address{std::string(host == "*" ? "0.0.0.0" : host)};
  const char* const end = std::to_address(digits.end());
  const auto parsed = std::from_chars(std::to_address(digits.begin()), end, address.port);
  if (host.empty() || parsed.ec != std::errc() || parsed.ptr != end ||
      (address.is_ipv6() && !bracketed)) {
    throw ArgumentError(
        fmt::format("'{}' is not HOST:PORT, such as head:7000, 0.0.0.0:7000 or [::1]:0, with a "
                    "port up to 65535",
                    text));
  }
  return address;
}

std::string TcpAddress::url() const {
  return is_ipv6() ? fmt::format("tcp://[{}]:{}", host, port)
                   : fmt::format("tcp://{}:{}", host, port);
}

bool TcpAddress::is_wildcard() const { return host == "0.0.0.0" || host == "::"; }

std::vector<TcpAddress> resolve(const TcpAddress& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(address.host.c_str(), nullptr, &hints, &first)) {
    throw ClusterError(fmt::format("can't resolve {}: {}", address.host, ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<TcpAddress> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family == family) add_numeric(found, entry->ai_addr, address.port);
    }
  }
  if (found.empty()) throw ClusterError(fmt::format("{} has no IP address", address.host));
  return found;
}

std::vector<TcpAddress> interface_addresses(const TcpAddress& wildcard) {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw_errno("can't list this host's addresses");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> list(first, ::freeifaddrs);
  std::vector<TcpAddress> found;
  for (const bool loopback : {false, true}) {
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
      const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
      if ((family == AF_INET || (family == AF_INET6 && wildcard.is_ipv6())) &&
          (entry->ifa_flags & IFF_UP) != 0 &&
          ((entry->ifa_flags & IFF_LOOPBACK) != 0) == loopback) {
        add_numeric(found, entry->ifa_addr, wildcard.port);
      }
    }
  }
  // A link-local address names an interface of this host, which means nothing on another.
  std::erase_if(found, [](const auto& one) { return one.host.find('%') != std::string::npos; });
  return found;
}

}  // namespace kernelcast::wire
