#include "wire/fork_guard.hpp"

#include <cstdint>
#include <map>
#include <mutex>

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <unistd.h>

namespace kernelcast::wire {
namespace {

struct Guarded {
  int socket = -1;
  std::uint64_t cookie = 0;  ///< Tells it from whatever has its number later.
};

struct Guards {
  std::mutex mutex;
  std::map<const ForkGuard*, Guarded> all;
};

/// 0 for what is no socket.
std::uint64_t cookie_of(int socket) {
  std::uint64_t cookie = 0;
  socklen_t size = sizeof cookie;
  return ::getsockopt(socket, SOL_SOCKET, SO_COOKIE, &cookie, &size) == 0 ? cookie : 0;
}

/// The number stays taken, since the child's copy of ZeroMQ takes it for its own.
void blank_out(const Guarded& guarded) {
  if (guarded.cookie == 0 || cookie_of(guarded.socket) != guarded.cookie) return;
  const int blank = ::open("/dev/null", O_RDWR | O_CLOEXEC);
  if (blank < 0) return;
  ::dup3(blank, guarded.socket, O_CLOEXEC);
  ::close(blank);
}

/// Never destroyed, since a client may outlast other statics.
Guards& guards() {
  static Guards& guards = *new Guards;
  return guards;
}

void after_fork_in_child() {
  for (const auto& [guard, guarded] : guards().all) blank_out(guarded);
  guards().mutex.unlock();
}

}  // namespace

ForkGuard::ForkGuard(int socket) {
  Guards& known = guards();
  [[maybe_unused]] static const int registered = ::pthread_atfork(
      [] { guards().mutex.lock(); }, [] { guards().mutex.unlock(); }, after_fork_in_child);
  const std::scoped_lock lock(known.mutex);
  known.all[this] = {socket, cookie_of(socket)};
}

ForkGuard::~ForkGuard() {
  const std::scoped_lock lock(guards().mutex);
  guards().all.erase(this);
}

}  // namespace kernelcast::wire
