#include "rig.hpp"

#include <algorithm>

#include <sys/wait.h>

namespace kernelcast::testing {
namespace {

Flags host_named(Transport transport, const std::string& name) {
  return transport == Transport::tcp ? Flags{"KERNELCAST_HOST_ID=" + name} : Flags{};
}

}  // namespace

Rig::Rig(Transport way, Flags scheduler_flags)
    : transport(way), cluster(way, host_named(way, "scheduler"), std::move(scheduler_flags)) {}

Process& Rig::join(const std::string& name, int slots, Flags flags) {
  Process& worker = cluster.add_worker(name, slots, std::move(flags), host_named(transport, name));
  await_worker(name);
  return worker;
}

bool Rig::has_worker(const std::string& name) const {
  return std::ranges::count(client.status().workers, name, &Status::Worker::name) > 0;
}

void Rig::await_worker(const std::string& name) const {
  REQUIRE(eventually([&] { return has_worker(name); }));
}

void Rig::await_loss_of(const std::string& name) const {
  REQUIRE(eventually([&] { return !has_worker(name); }));
}

void Rig::kill_scheduler() {
  cluster.scheduler().signal(SIGKILL);
  cluster.scheduler().wait();
}

void freeze(const Process& process) {
  process.signal(SIGSTOP);
  siginfo_t news{};
  REQUIRE(::waitid(P_PID, static_cast<id_t>(process.pid()), &news, WSTOPPED | WEXITED | WNOWAIT) ==
          0);
  REQUIRE(news.si_code == CLD_STOPPED);
}

ExitStatus ending_of(Process& process) {
  const auto status = process.wait_for(std::chrono::seconds(60));
  if (!status) throw std::runtime_error("a process did not end");
  return *status;
}

}  // namespace kernelcast::testing
