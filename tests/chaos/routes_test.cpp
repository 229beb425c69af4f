// A head node has several networks, and its workers can reach only one of them.
#include <csignal>

#include <catch2/catch.hpp>

#include "harness/own_network.hpp"
#include "harness/tally.hpp"
#include "switch.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;

TEST_CASE("a worker finds the one address that answers behind one that drops its packets") {
  if (delegated_to_own_network()) return;
  Switch network;
  const Launcher head = network.launcher("head");
  const Launcher node = network.launcher("node");
  const std::string silent = "198.51.100.1";
  const std::string unrouted = "203.0.113.1";
  std::vector<std::string> flags;
  for (const std::string& address : {silent, unrouted, std::string("127.0.0.1")}) {
    ip({"address", "replace", address + "/32", "dev", "lo"}, head);
    flags.insert(flags.end(), {"--listen", address + ":0"});
  }
  flags.insert(flags.end(), {"--listen", network.address("head") + ":0"});
  // The node takes that address for a neighbour, whose packets nobody reads.
  ip({"link", "add", "name", "void", "type", "veth", "peer", "name", "void-end"}, node);
  ip({"address", "add", "198.51.100.2/24", "dev", "void"}, node);
  for (const char* link : {"void", "void-end"}) ip({"link", "set", "dev", link, "up"}, node);
  ip({"neighbour", "add", silent, "lladdr", "02:00:00:00:00:01", "dev", "void"}, node);

  Cluster cluster(Transport::tcp, {"KERNELCAST_HOST_ID=head"}, flags, head);
  Process& worker = cluster.add_worker("node", 1, {}, {"KERNELCAST_HOST_ID=node"}, node);
  Client client = Client::connect(cluster.file());
  constexpr long large = 100'000;
  const Tally runs;
  const Make make = define_make(client);
  CHECK(is_ramp(result_of(client.submit(make, 1, large, runs.path())), 1, large));

  // Its depot has to find the scheduler as well.
  const auto kept = client.submit(make, 2, large, runs.path());
  REQUIRE(kept.wait_for(std::chrono::seconds(60)));
  worker.signal(SIGUSR1);
  REQUIRE(worker.wait_for(std::chrono::seconds(60)));
  CHECK(is_ramp(result_of(kept), 2, large));
  CHECK(runs.count() == 2);
}
