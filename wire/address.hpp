// TCP addresses. Names are resolved here, because ZeroMQ can't bind one and won't mix IP versions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kernelcast::wire {

struct TcpAddress {
  std::string host;  ///< An IPv6 address has no brackets here.
  std::uint16_t port = 0;

  /// From "HOST:PORT", with or without "tcp://". Throws an ArgumentError.
  static TcpAddress parse(std::string_view text);

  /// "tcp://HOST:PORT".
  [[nodiscard]] std::string url() const;
  [[nodiscard]] bool is_ipv6() const { return host.find(':') != std::string::npos; }
  /// Whether it means every interface of this host.
  [[nodiscard]] bool is_wildcard() const;
};

/// The numeric addresses of a name, IPv4 first. Throws a ClusterError if there are none.
std::vector<TcpAddress> resolve(const TcpAddress& address);

/// Where others can reach a socket bound to `wildcard`: each interface that is up, loopback last.
std::vector<TcpAddress> interface_addresses(const TcpAddress& wildcard);

}  // namespace kernelcast::wire
