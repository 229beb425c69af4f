#include "client/waiting.hpp"

#include <algorithm>
#include <csignal>

#include <pthread.h>

namespace kernelcast::detail {
namespace {

/// A thread that is started meanwhile inherits the mask, so it has no moment without it.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault still reaches the program's handler, which may print where it was.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    ::pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

void wait_plainly(const Attempt& attempt) {
  while (!attempt(std::chrono::hours(1))) {
  }
}

bool wait_within(Waiter waiter, std::optional<std::chrono::nanoseconds> limit,
                 const Attempt& attempt) {
  const Time deadline = limit ? Clock::now() + *limit : Time::max();
  bool succeeded = false;
  waiter([&](std::chrono::nanoseconds slice) {
    succeeded = attempt(std::min(slice, deadline - Clock::now()));
    return succeeded || Clock::now() >= deadline;
  });
  return succeeded;
}

std::optional<std::chrono::nanoseconds> limit_of(std::chrono::duration<double> time) {
  constexpr double forever_s = 1e9;
  if (time.count() > forever_s) return std::nullopt;
  if (!(time.count() > 0)) return std::chrono::nanoseconds(0);
  return std::chrono::ceil<std::chrono::nanoseconds>(time);
}

void without_signals(const std::function<void()>& start) {
  const BlockedSignals blocked;
  start();
}

std::thread thread_without_signals(std::function<void()> work) {
  const BlockedSignals blocked;
  return std::thread(std::move(work));
}

}  // namespace kernelcast::detail
