#include "worker/data_port.hpp"

#include <algorithm>
#include <cstdlib>
#include <list>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>

#include "support/failure.hpp"
#include "support/log.hpp"

namespace kernelcast::worker {
namespace {

namespace ip = boost::asio::ip;

constexpr std::chrono::seconds probe_limit(2);

struct Route {
  ip::address local;
  ip::tcp::endpoint scheduler;
};

/// Connecting a datagram socket asks the routing table, and sends nothing.
std::optional<Route> route_to(boost::asio::io_context& io, const wire::TcpAddress& numeric) {
  try {
    const ip::address remote = ip::make_address(numeric.host);
    ip::udp::socket socket(io);
    socket.connect({remote, numeric.port});
    return Route{socket.local_endpoint().address(), {remote, numeric.port}};
  } catch (const boost::system::system_error&) {
    return std::nullopt;
  }
}

std::vector<Route> routes_to(boost::asio::io_context& io, const wire::ClusterFile& cluster) {
  std::vector<Route> routes;
  for (const std::string& address : cluster.addresses) {
    if (address.starts_with("ipc://")) continue;
    try {
      for (const wire::TcpAddress& numeric : wire::resolve(wire::TcpAddress::parse(address))) {
        if (const auto route = route_to(io, numeric)) routes.push_back(*route);
      }
    } catch (const Error& error) {
      // Joining meets the same trouble, and reports it.
      log::debug("no data port by way of {}: {}", address, error.what());
    }
  }
  return routes;
}

/// A route may exist and lead nowhere, as to a bridge for containers that has one address on every
/// host. If none answers, it is the first.
ip::address first_to_answer(boost::asio::io_context& io, const std::vector<Route>& routes) {
  ip::address chosen = routes.front().local;
  std::list<ip::tcp::socket> sockets;
  for (const Route& route : routes) {
    sockets.emplace_back(io).async_connect(route.scheduler, [&](boost::system::error_code error) {
      if (error) return;
      chosen = route.local;
      io.stop();
    });
  }
  io.run_for(probe_limit);
  return chosen;
}

std::optional<wire::TcpAddress> default_data_port(const wire::ClusterFile& cluster) {
  boost::asio::io_context io(1);
  std::vector<Route> routes = routes_to(io, cluster);
  if (routes.empty()) {
    const char* host_id = std::getenv("KERNELCAST_HOST_ID");
    if (host_id == nullptr || *host_id == '\0') return std::nullopt;
    return wire::TcpAddress{"127.0.0.1"};
  }
  // On the scheduler's own host, loopback would answer too, but no other host could come by it.
  const auto is_loopback = [](const Route& route) { return route.local.is_loopback(); };
  if (std::ranges::all_of(routes, is_loopback))
    return wire::TcpAddress{routes.front().local.to_string()};
  std::erase_if(routes, is_loopback);
  const bool agreed = std::ranges::all_of(
      routes, [&](const Route& route) { return route.local == routes.front().local; });
  return wire::TcpAddress{
      (agreed ? routes.front().local : first_to_answer(io, routes)).to_string()};
}

}  // namespace

std::optional<wire::TcpAddress> choose_data_port(const std::string& given,
                                                 const wire::ClusterFile& cluster) {
  if (given == "none") return std::nullopt;
  return given.empty() ? default_data_port(cluster) : wire::TcpAddress::parse(given);
}

}  // namespace kernelcast::worker
