// Finding the scheduler again: it keeps its addresses, and its folder is its alone.
#include <arpa/inet.h>
#include <sys/socket.h>

#include "harness/surroundings.hpp"
#include "rig.hpp"
#include "support/programs.hpp"
#include "wire/address.hpp"
#include "wire/cluster_file.hpp"

using namespace kernelcast;
using namespace kernelcast::testing;
using Catch::Contains;
namespace fs = std::filesystem;

namespace {

Process start_scheduler(const fs::path& state, Flags flags = {}) {
  fs::remove(state / "cluster.json");
  flags.insert(flags.end(), {"--state-dir", state});
  Process scheduler({find_program("kernelcast-scheduler"), flags, {"KERNELCAST_LOG=warning"}});
  REQUIRE(eventually([&] { return fs::exists(state / "cluster.json"); }));
  return scheduler;
}

void stop(Process scheduler) {
  scheduler.signal(SIGTERM);
  CHECK(ending_of(scheduler).ok());
}

Flags addresses_in(const fs::path& state) {
  return wire::read_cluster_file(state / "cluster.json").addresses;
}

/// Takes a port of loopback, and refuses every connection to it.
Descriptor squat_on(const std::string& url) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const int off = 0;
  sockaddr_in place{AF_INET, htons(wire::TcpAddress::parse(url).port), {htonl(INADDR_LOOPBACK)}};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  // This fails only if something else has taken the port, which is as good.
  std::ignore = ::bind(socket.get(), reinterpret_cast<sockaddr*>(&place), sizeof place);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &off, sizeof off);
  return socket;
}

/// Another test may be given a port in the moment for which it is free.
bool was_taken(const Warnings& warnings) {
  return warnings.text().find("taking another port") != std::string::npos;
}

}  // namespace

TEST_CASE("a scheduler comes back at the addresses that it had") {
  const TemporaryFolder folder;
  // The second is too long for a socket's path.
  const fs::path state = folder.path() / std::string(GENERATE(1, 120), 'x');
  const Flags flags =
      GENERATE(Flags(), Flags{"--listen", "127.0.0.1:0", "--listen", "127.0.0.1:0"});
  const Warnings warnings;
  start_scheduler(state, flags).signal(SIGKILL);
  const Flags first = addresses_in(state);
  for (int restart = 0; restart < 2; ++restart) {
    stop(start_scheduler(state, flags));
    CHECK((addresses_in(state) == first || was_taken(warnings)));
  }
  if (flags.empty()) CHECK_FALSE(fs::exists(fs::path(first.at(0).substr(6)).parent_path()));
}

TEST_CASE("a copy of a state folder doesn't take the original's socket") {
  const TemporaryFolder folder;
  const fs::path state = folder.path() / std::string(120, 'x');
  const fs::path copy = folder.path() / std::string(120, 'y');
  Process original = start_scheduler(state);
  fs::create_directory(copy);
  fs::copy_file(state / "addresses.json", copy / "addresses.json");
  stop(start_scheduler(copy));
  CHECK(addresses_in(copy) != addresses_in(state));
  CHECK(Client::connect(state / "cluster.json").status().workers.empty());
  stop(std::move(original));
}

TEST_CASE("the addresses of format 1 are read and those of a later one refused") {
  const TemporaryFolder state;
  const fs::path file = state.path() / "addresses.json";
  fs::copy_file(KERNELCAST_SOURCE_DIR "/tests/recovery/addresses-v1.json", file);
  const Warnings warnings;
  stop(start_scheduler(state.path(), {"--listen", "127.0.0.1:0"}));
  CHECK_THAT(addresses_in(state.path()).at(0) + warnings.text(), Contains("127.0.0.1:41234"));

  write_file(file, GENERATE(R"({"version": 2, "ports": [], "socket_folder": ""})", "rubbish"));
  const Finished refused =
      run({find_program("kernelcast-scheduler"), {"--state-dir", state.path()}});
  CHECK(refused.status.code == 2);
  CHECK_THAT(refused.err, Contains("addresses.json is damaged or from a later release"));
}

TEST_CASE("peers follow the cluster file when the scheduler's port has been taken") {
  const Warnings warnings;
  Rig rig;
  rig.join("a");
  const auto sum = define_sum(rig.client);
  CHECK(result_of(rig.client.submit(sum, rig.client.put(ramp(0, large)))) == ramp_sum(0, large));
  const Flags before = addresses_in(rig.cluster.file().parent_path());

  rig.kill_scheduler();
  const Descriptor squatter = squat_on(before.at(0));
  rig.cluster.restart_scheduler();
  CHECK(addresses_in(rig.cluster.file().parent_path()) != before);
  CHECK(was_taken(warnings));
  CHECK(result_of(rig.client.submit(sum, rig.client.put(ramp(1, large)))) == ramp_sum(1, large));
}

TEST_CASE("a second scheduler on a folder is refused and the first goes on") {
  Rig rig(GENERATE(Transport::ipc, Transport::tcp), {"--reconnect-timeout", "0"});
  rig.join("a");
  const Gate gate;
  const auto future = rig.client.submit(define_pass(rig.client), 1, gate.path());
  REQUIRE(gate.runs().reaches(1));

  const fs::path state = rig.cluster.file().parent_path();
  const Finished second = run({find_program("kernelcast-scheduler"), {"--state-dir", state}});
  CHECK(second.status.code == 2);
  CHECK_THAT(second.err, Contains("another scheduler is using " + state.string()));
  gate.open();
  CHECK(result_of(future) == 2);
  CHECK(Client::connect(rig.cluster.file()).status().workers.size() == 1);
}
