#include "support/service.hpp"

#include <csignal>

#include <sys/resource.h>
#include <unistd.h>

#include "support/log.hpp"
#include "support/process.hpp"

namespace kernelcast {
namespace {

/// Each peer, runner and kernel takes a descriptor, and the usual soft limit is 1024.
void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void Supervision::begin() const {
  if (parent != 0) follow_parent(parent, SIGTERM);
}

void Supervision::announce_ready() const {
  if (ready_fd >= 0 && ::write(ready_fd, "", 1) != 1) log::debug("nobody waits for this program");
}

int run_service(const std::function<void()>& work) {
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    if (dynamic_cast<const ArgumentError*>(&error) != nullptr) return 2;
    return dynamic_cast<const ClusterError*>(&error) != nullptr ? 3 : 1;
  }
}

}  // namespace kernelcast
