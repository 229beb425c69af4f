#include "support/origin.hpp"

#include <atomic>

#include <pthread.h>

namespace kernelcast {
namespace {

/// The forks between the first process and this one.
constinit std::atomic<std::uint64_t> generation = 0;

}  // namespace

Origin::Origin() : generation_(generation) {
  [[maybe_unused]] static const int counting =
      ::pthread_atfork(nullptr, nullptr, [] { ++generation; });
}

bool Origin::forked() const { return generation.load(std::memory_order_relaxed) != generation_; }

}  // namespace kernelcast
