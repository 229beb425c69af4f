#include "switch.hpp"

#include <catch2/catch.hpp>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/own_network.hpp"
#include "harness/processes.hpp"
#include "harness/waiting.hpp"

namespace kernelcast::testing {
namespace {

std::string port_of(const std::string& host) { return "to-" + host; }

}  // namespace

Switch::Switch() : lifeline_(socket_pair(SOCK_STREAM)) {
  ip({"link", "add", "name", "switch", "type", "bridge"});
  // It would answer for the client, whose namespace it shares.
  ip({"link", "set", "dev", "switch", "arp", "off", "up"});
  plug_in("client", ::getpid(), {});
}

std::string Switch::plug_in(const std::string& name, pid_t inhabitant, const Launcher& launcher) {
  const std::string address = "192.0.2." + std::to_string(++plugs_);
  ip({"link", "add", "name", port_of(name), "type", "veth", "peer", "name", "wire", "netns",
      std::to_string(inhabitant)});
  ip({"link", "set", "dev", port_of(name), "arp", "off", "master", "switch", "up"});
  ip({"address", "add", address + "/24", "dev", "wire"}, launcher);
  ip({"link", "set", "dev", "wire", "up"}, launcher);
  ip({"link", "set", "dev", "lo", "up"}, launcher);
  return address;
}

Switch::Host& Switch::find(const std::string& name) {
  if (const auto known = hosts_.find(name); known != hosts_.end()) return known->second;
  Process keeper({"unshare", {"--net", "cat"}, {}, {{STDIN_FILENO, lifeline_.second.get()}}});
  REQUIRE(eventually([&] { return network_of(keeper.pid()) != network_of(::getpid()); }));
  Launcher launcher{"nsenter", "--net=" + (proc(keeper.pid()) / "ns/net").string()};
  std::string address = plug_in(name, keeper.pid(), launcher);
  Host host{std::move(keeper), std::move(launcher), std::move(address)};
  return hosts_.emplace(name, std::move(host)).first->second;
}

Launcher Switch::launcher(const std::string& host) { return find(host).launcher; }
std::string Switch::address(const std::string& host) { return find(host).address; }

void Switch::set_plugged(const std::string& host, bool plugged) {
  if (plugged) return ip({"link", "set", "dev", port_of(host), "master", "switch"});
  ip({"link", "set", "dev", port_of(host), "nomaster"});
}

void Switch::set_isolated(const std::string& host, bool isolated) {
  ip({"link", "set", "dev", port_of(host), "type", "bridge_slave", "isolated",
      isolated ? "on" : "off"});
}

}  // namespace kernelcast::testing
