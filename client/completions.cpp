#include "client/completions.hpp"

#include <kernelcast/error.hpp>

namespace kernelcast::detail {

std::unique_lock<std::mutex> Completions::lock() {
  if (!origin_.forked()) return std::unique_lock(mutex_);
  throw ClusterError("these futures belong to the process that this one was forked from");
}

void Completions::add(std::uint64_t tag) {
  const auto held = lock();
  tags_.push_back(tag);
  added_.notify_all();
}

std::optional<std::uint64_t> Completions::take(std::optional<std::chrono::nanoseconds> limit) {
  const auto any = [&] { return !tags_.empty(); };
  auto held = lock();
  while (!any()) {
    held.unlock();
    // The tag stays in the queue until the waiter has returned, since that may throw.
    const bool came = wait_within(waiter_, limit, [&](std::chrono::nanoseconds slice) {
      auto sleeping = lock();
      return added_.wait_for(sleeping, slice, any);
    });
    if (!came) return std::nullopt;
    held.lock();
  }
  const std::uint64_t tag = tags_.front();
  tags_.pop_front();
  return tag;
}

}  // namespace kernelcast::detail
